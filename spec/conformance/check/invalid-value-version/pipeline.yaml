holdpoint: 2
nodes:
  done: { type: end }
