holdpoint: 1
nodes:
  summary:
    type: action
    uses: agent
    with: { prompt: Summarise the week. }
