holdpoint: 1
input:
  order_id: strng
  amount: { type: number, minimun: 0 }
nodes:
  order:
    type: action
    uses: http
    with:
      url: ${{ vars.SHOP_URL }}/orders/${{ input.order_id }}
      headers:
        authorization: Bearer ${{ secrets.SHOP_TOKN }}
    retry: { attempts: four }
    next: size
  size:
    type: decision
    choices:
      small: { when: input.amount <=, next: pay }
      large: { next: reveiw }
  review:
    type: approval
    approvers: [finanse, ana]
    timeout: 2 days
    next: pay
  pay:
    type: actoin
    uses: http
    next: done
  done:
    type: end
    output: ${{ nodes.pay.id + nodes.ordr.id }}
