holdpoint: 1
nodes:
  fetch:
    type: action
    uses: http
    with: { url: shop.example/orders, method: FETCH }
    timeout: 30
    retry: { attempts: 0 }
    next: review
  review:
    type: approval
    self_approval: no
    approvers: finance
    next:
      - { when: "true", to: last }
  last:
    type: ned
