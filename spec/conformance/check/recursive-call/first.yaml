holdpoint: 1
nodes:
  on: { type: call, pipeline: second }
