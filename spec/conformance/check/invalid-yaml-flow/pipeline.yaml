holdpoint: 1
nodes:
  done:
    type: end
    output: { name: ${{ input.name }} }
