holdpoint: 1

x-build: &build { build: CI, url: "https://github.com/example/app/actions/runs/1" }
x-failing: &failing { output: { exit_code: 1, stdout: greet is not defined } }
x-mocks: &mocks
  reproduce: *failing
  fix: { output: { summary: An import was missing. }, changes: [index.js] }
  test: {}
  open: {}

cases:
  a fix is revised, approved and proposed:
    input: *build
    mocks: *mocks
    steps:
      - reply: { node: review, values: { choice: revise, comment: Sort the imports. } }
      - expect: { sent: { open: 0 } }
      - reply: { node: review, values: { choice: approve } }
    expect:
      status: completed
      sent:
        fix: [{ prompt: greet is not defined }, { prompt: Sort the imports. }]
        open: { title: Fix the failing build "CI", files: [index.js] }

  a fix that is sent back is not said to fail:
    input: *build
    mocks: *mocks
    steps:
      - reply: { node: review, values: { choice: revise, comment: Sort the imports. } }
    expect:
      sent: { fix: [{}, { prompt: '"test_failure": ""' }] }

  a failure that does not come again calls no model:
    input: *build
    mocks: { reproduce: {} }
    expect: { output: { reproduced: false }, sent: { fix: 0 } }

  the model sees the latest failure, three times at most:
    input: *build
    mocks: { <<: *mocks, test: { output: { exit_code: 1, stdout: a new error } } }
    expect:
      error: { node: still_failing }
      sent: { fix: [{ prompt: greet is not defined }, { prompt: a new error }, {}], open: 0 }

  a model that changes nothing ends the run:
    input: *build
    mocks: { <<: *mocks, fix: { output: { summary: The registry is down. }, changes: [] } }
    expect:
      error: { node: unchanged }
