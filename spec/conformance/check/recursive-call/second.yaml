holdpoint: 1
nodes:
  back: { type: call, pipeline: first }
