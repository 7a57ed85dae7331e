holdpoint: 1
description: One call, answered after as long as it asks, that may take 5m.

input: { name: string, ms: integer }

nodes:
  call:
    type: action
    uses: http
    with: { url: "${{ vars.ECHO_URL }}/${{ input.name }}/${{ input.ms }}" }
    timeout: 5m
