holdpoint: 1
nodes:
  keep:
    type: action
    uses: set
    with:
      token: ${{ secrets.TOKEN }}
    next: send
  send:
    type: action
    uses: http
    with:
      url: https://${{ input.host }}/orders
      headers:
        authorization: Bearer ${{ secrets.TOKEN }}
        x-token: ${{ 'Bearer ' + secrets.TOKEN }}
