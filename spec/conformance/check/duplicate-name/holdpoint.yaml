holdpoint: 1
roles:
  finance: [approve]
principals:
  ana: { email: ana@example.com }
  ben: { email: Ana@example.com }
  finance: {}
