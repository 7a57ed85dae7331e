holdpoint: 1
nodes:
  done:
    type: end
    error: "No luck
  other:
    type: end
