holdpoint: 1
name: refund
nodes:
  done: { type: end }
