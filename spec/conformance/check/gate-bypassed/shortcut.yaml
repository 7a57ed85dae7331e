holdpoint: 1
name: shortcut
nodes:
  review:
    type: approval
    timeout: 1d
    next: { approved: pay, timeout: pay }
  pay:
    type: action
    uses: http
    approved_by: review
    with: { method: POST, url: "https://shop.example/refunds" }
