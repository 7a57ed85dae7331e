holdpoint: 1
input: { n: number }
nodes:
  size:
    type: decision
    choices:
      large: { when: "${{ input.n }} > 100", next: end }
      small: { next: end }
