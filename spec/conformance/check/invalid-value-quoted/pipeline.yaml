holdpoint: "1"
nodes:
  review:
    type: approval
    quorum: "2"
    self_approval: "false"
