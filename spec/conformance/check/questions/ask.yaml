holdpoint: 1
nodes:
  send:
    type: action
    uses: http
    with:
      url: https://shop.example
      body: { to: "${{ callback('review') }}", also: "${{ callback('details') + 'x' }}" }
    next: details
  details:
    type: follow-up
    prompt: Answer at ${{ callback('details') }}
    strategy: confirmation
    fields:
      size: { choices: [small, large], default: medium }
      note: { type: string, allow_custom: true, when: fields.sise == 'large' }
    next: { answered: pick, incomplete: end }
  pick:
    type: decision
    prompt: Which?
    allow_custom: true
    choices: { one: { next: review } }
  review:
    type: approval
    quorum: { finanse: 1, ana: 1 }
    timeout: 1d
    remind: 2d
    escalate: { after: 1h, to: [legal] }
