holdpoint: 1
description: Start, three trivial steps, a pause, a reply, two steps, the result.

input: { n: integer }

nodes:
  one: { type: action, uses: set, with: { n: "${{ input.n + 1 }}" }, next: two }
  two: { type: action, uses: set, with: { n: "${{ nodes.one.n + 1 }}" }, next: three }
  three: { type: action, uses: set, with: { n: "${{ nodes.two.n + 1 }}" }, next: ask }
  ask: { type: follow-up, prompt: How many more?, fields: { more: integer }, next: four }
  four: { type: action, uses: set, with: { n: "${{ nodes.three.n + nodes.ask.more }}" }, next: five }
  five: { type: action, uses: set, with: { n: "${{ nodes.four.n + 1 }}" } }
