holdpoint: 1
description: One `set` step for each item, which also reads the input that holds the list.

input: { items: array, offset: integer }

nodes:
  each:
    type: for-each
    items: input.items
    nodes:
      step:
        type: action
        uses: set
        with: { n: "${{ item.n + input.offset }}" }
    next: done
  done: { type: end, output: { n: "${{ size(nodes.each) }}" } }
