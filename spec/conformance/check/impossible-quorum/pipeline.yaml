holdpoint: 1
name: pay
nodes:
  review:
    type: approval
    approvers: [finance]
    quorum: 2
