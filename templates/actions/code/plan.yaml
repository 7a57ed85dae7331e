holdpoint: 1
uses: agent
with:
  skill: plan-change
  # These only read, so the model can change no file and run none.
  tools: [repo/list, repo/search, repo/read]
  can_ask: true
  max_turns: 40
retry: { attempts: 3, backoff: 10s }
