holdpoint: 1
nodes:
  pay: { type: action, uses: pay, with: { amonut: 5 }, undo: { uses: pay }, next: again }
  again: { type: action, uses: pays }
