holdpoint: 1
nodes:
  note:
    type: action
    uses: set
    retry: { attempts: 3 }
    next: review
  review:
    type: approval
    next: { approved: done, timeout: end }
  done:
    type: end
    output: 1
    error: No.
