holdpoint: 1
nodes:
  order:
    type: action
    uses: set
  pay:
    type: action
    uses: set
    next: done
  done:
    type: end
