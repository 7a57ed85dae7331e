holdpoint: 1
description: Café orders
nodes:
  done: { type: end }
