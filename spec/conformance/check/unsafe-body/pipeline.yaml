holdpoint: 1
nodes:
  send:
    type: action
    uses: http
    with:
      url: https://shop.example
      headers: { content-type: application/json }
      body: '{"name": "${{ input.name }}"}'
