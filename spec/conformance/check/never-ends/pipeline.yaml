holdpoint: 1
name: draft
nodes:
  write:
    type: follow-up
    fields: { text: string }
    next: again
  again:
    type: decision
    prompt: What now?
    choices:
      shorter: { next: write }
      longer: { next: write }
