holdpoint: 1
input: { name: string }
nodes:
  done: { type: end }
