holdpoint: 1
vars: { SHOP_URL: "https://shop.example" }
secrets: [SHOP_TOKEN]
roles:
  finance: [read, aprove]
principals:
  ana: { roles: [finance] }
