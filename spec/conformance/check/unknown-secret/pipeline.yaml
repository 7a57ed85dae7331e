holdpoint: 1
triggers:
  opened: { type: webhook, verify: github, secret: HOOK_SECRET }
nodes:
  send:
    type: action
    uses: http
    with:
      url: https://shop.example
      headers:
        authorization: Bearer ${{ secrets.SHOP_TOKEN }}
