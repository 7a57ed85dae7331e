holdpoint: 1
description: A loop of as many `set` steps as the input has items.

input: { items: array, offset: integer }

nodes:
  step:
    type: action
    uses: set
    with: { n: "${{ visits.step + input.offset }}" }
    max_visits: 100000
    next: [{ when: nodes.step.n < size(input.items), to: step }, { to: end }]
