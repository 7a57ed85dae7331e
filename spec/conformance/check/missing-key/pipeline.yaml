holdpoint: 1
triggers:
  opened: { type: webhook, verify: github }
nodes:
  fetch:
    type: action
    uses: http
    next: ready
  ready:
    type: goal-check
    goals:
      tested: { message: Run the tests. }
    next: done
  done:
    output: 1
