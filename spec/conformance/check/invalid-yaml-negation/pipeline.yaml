holdpoint: 1
nodes:
  ready:
    type: goal-check
    goals:
      open:
        check: !input.closed
      cheap:
        check: ! input.dear
      both:
        check: !input.a && !input.b
