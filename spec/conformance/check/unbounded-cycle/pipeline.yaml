holdpoint: 1
nodes:
  poll:
    type: action
    uses: set
    next: again
  again:
    type: decision
    choices:
      more: { when: visits.poll < 5, next: poll }
      enough: { next: review }
  review:
    type: approval
    timeout: 1h
    next: { approved: count, timeout: review }
  count:
    type: action
    uses: set
    max_visits: 3
    next: { done: count, exhausted: count }
