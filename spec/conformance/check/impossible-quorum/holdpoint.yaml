holdpoint: 1
roles:
  finance: [approve]
principals:
  ana: { roles: [finance] }
