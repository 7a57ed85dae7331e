holdpoint: 1
nodes:
  done:
    type: end
    output: 1
