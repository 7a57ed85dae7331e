holdpoint: 1
roles:
  finance: [read, approve]
principals:
  ana: { roles: [finanse] }
