holdpoint: 1
nodes:
  size:
    type: decision
    choices:
      small: { when: input.n < 10 }
      large: { when: input.n >= 10, next: end }
