holdpoint: 1
nodes:
  review:
    type: approval
    prompt: “Ship it?”
    show: "“Kept as it is”"
