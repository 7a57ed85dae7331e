holdpoint: 1
name: expense
input:
  amount: number
  note: { type: string, optional: true }
nodes:
  size:
    type: decision
    choices:
      small: { when: input.amount <= 100, next: done }
      large: { next: review }
  review:
    type: approval
    next: done
  done:
    type: end
    output:
      approved_by: ${{ nodes.review.by }}
      note: ${{ input.note }}
