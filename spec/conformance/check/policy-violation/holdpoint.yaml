holdpoint: 1
providers:
  local: { type: openai-compatible, base_url: "http://localhost:11434/v1", model: small }
policy:
  models: [small]
