holdpoint: 1
nodes:
  done:
    type: end
    output: 1
    output: 2
  done:
    type: end
