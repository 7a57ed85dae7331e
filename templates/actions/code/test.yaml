holdpoint: 1
description: Run the project's tests. A failure is an exit code in the output, and the log is kept either way.
input: {}
uses: shell
with:
  run: sh -c "$TEST_COMMAND" 2>&1
  env: { TEST_COMMAND: "${{ vars.TEST_COMMAND }}", CI: "true" }
  allow_failure: true
evidence: [log]
timeout: 30m
