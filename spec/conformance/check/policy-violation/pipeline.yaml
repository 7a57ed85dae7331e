holdpoint: 1
nodes:
  summary:
    type: action
    uses: agent
    with: { model: large, prompt: Summarise the week. }
