holdpoint: 1
nodes:
  done:
    type: end
    output: ${{ input.big ? 1 : 2 }}
