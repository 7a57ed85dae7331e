holdpoint: 1
description: HTTP calls to an echo server, each recorded before the next.

input: { steps: integer }

nodes:
  call:
    type: action
    uses: http
    with: { url: "${{ vars.ECHO_URL }}", body: { n: "${{ visits.call }}" } }
    max_visits: 100000
    next: [{ when: nodes.call.n < input.steps, to: call }, { to: end }]
