holdpoint: 1
input: { amount: number, note: { type: string, optional: true } }
uses: http
with: { url: https://shop.example/refunds, body: "${{ input }}" }
needs_approval: true
