holdpoint: 1
nodes:
  both:
    type: parallel
    branches:
      left:
        nodes:
          pause: { type: wait, for: soon, next: each }
      right:
        nodes:
          spin: { type: wait, for: 1s, next: spin }
          lost: { type: wait }
    next: each
  each:
    type: for-each
    items: nodes.pause.list
    as: input
    nodes:
      greet: { type: call, pipeline: greet, with: { nmae: "${{ item }}" }, next: other }
      other: { type: call, pipeline: gret }
    next: pay
  pay:
    type: action
    uses: http
    with: { url: "https://shop.example/${{ index }}" }
    approved_by: each
    undo: { uses: set }
