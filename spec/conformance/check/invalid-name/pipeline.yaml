holdpoint: 1
name: my pipeline
nodes:
  first:
    type: action
    uses: set
    next: send-mail
  send-mail:
    type: action
    uses: set
    next: last
  last:
    type: action
    uses: set
    next: end
  end:
    type: end
