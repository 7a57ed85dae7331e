holdpoint: 1
nodes:
  read: { type: action, uses: read }
