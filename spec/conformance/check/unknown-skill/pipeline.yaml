holdpoint: 1
nodes:
  plan:
    type: action
    uses: agent
    with: { skill: planning }
