holdpoint: 1
nodes:
  a: { type: action, uses: plain, next: b }
  b: { type: action, uses: named }
