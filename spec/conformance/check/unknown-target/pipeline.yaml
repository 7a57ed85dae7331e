holdpoint: 1
nodes:
  review:
    type: approval
    next: { approved: pya, rejected: somewhere }
  pay:
    type: end
