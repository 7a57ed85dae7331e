holdpoint: 1
nodes:
  review:
    type: approval
    approvers: [financ, legal]
