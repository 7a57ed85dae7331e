holdpoint: 1
input: { amount: number }
nodes:
  order:
    type: action
    uses: set
    next: done
  done:
    type: end
    output:
      - ${{ inputs.amount }}
      - ${{ input.amuont }}
      - ${{ input['total'] }}
      - ${{ order.total }}
      - ${{ nodes.ordr.total }}
      - ${{ has(nodes.ordr) }}
      - ${{ nodes.?ordr.total.orValue(0) }}
      - ${{ vars.SHOP_URL }}
      - ${{ event.body }}
      - ${{ input.amount == high }}
