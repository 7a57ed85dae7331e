holdpoint: 1
name: tiers
input:
  seats: integer
  tier: { enum: [free, pro] }
nodes:
  done:
    type: end
    output:
      paying: ${{ input.tier == 'paid' }}
      large: ${{ input.seats > '10' }}
