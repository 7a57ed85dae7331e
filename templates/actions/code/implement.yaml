holdpoint: 1
uses: agent
with:
  skill: implement-plan
  tools: [shell]
  max_turns: 80
changes_code: true
retry: { attempts: 3, backoff: 10s }
