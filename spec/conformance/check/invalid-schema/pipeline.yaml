holdpoint: 1
input:
  a: str
  b: { type: string, minlength: 2 }
  c: { type: string, required: true }
  d: { type: string, pattern: "^(?!admin)" }
  e: { type: number, minimum: 5, maximum: 1 }
  f: { type: string, enum: [ios, android], default: web }
  g: { $ref: "#/$defs/missing" }
  h: { type: array, items: string }
  i: { $ref: "#" }
  j: { type: object, properties: { n: { type: integer } }, default: { n: one } }
nodes:
  done: { type: end }
