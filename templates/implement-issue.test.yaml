holdpoint: 1

x-issue: &issue
  title: Greet people by name
  description: The greeting ignores the name that it is given.
  url: https://github.com/example/app/issues/7
x-plan: &plan { output: { plan: [Use the name in greet.js.], risks: [] } }
x-mocks: &mocks
  plan: *plan
  implement: { output: { summary: The greeting uses the name. }, changes: [greet.js] }
  test: {}
  open: {}
x-failing: &failing { output: { exit_code: 1, stdout: "expected Hello, Ana" } }
x-approve: &approve { reply: { values: { choice: approve } } }

cases:
  an approved plan and an approved diff open a pull request:
    input: *issue
    mocks: *mocks
    steps:
      - expect: { requests: [{ node: approve_plan }], sent: { implement: 0 } }
      - *approve
      - expect: { requests: [{ node: review }], sent: { open: 0 } }
      - *approve
    expect:
      status: completed
      path: [plan, approve_plan, implement, test, review, open]
      sent:
        open: { title: Greet people by name, plan: 1. Use the name in greet.js., files: [greet.js] }

  the model reads the code, and asks what it must:
    input: *issue
    mocks:
      plan:
        - tool: { uses: repo/read, input: { path: greet.js } }
        - ask: What if there is no name?
        - *plan
      plan.tool: { output: { stdout: "export const greet = () => 'Hello';" } }
    steps:
      - expect: { requests: [{ node: plan, message: "What if there is no name?" }] }
      - reply: { values: { answer: Say only Hello. } }
    expect:
      requests: [{ node: approve_plan }]
      sent: { plan: [{ prompt: ignores the name }, { latest: export const greet }, { latest: Say only Hello. }] }

  the model has no shell before its plan is approved:
    input: *issue
    mocks:
      plan: [{ tool: { uses: shell, input: { run: touch early } } }, *plan]
    expect:
      sent: { plan: [{}, { latest: UNKNOWN_TOOL }], plan.tool: 0 }

  a plan that is sent back is made again, and one that is rejected changes nothing:
    input: *issue
    mocks: *mocks
    steps:
      - reply: { values: { choice: revise, comment: Add a test. } }
      - reply: { values: { choice: reject } }
    expect:
      status: rejected
      sent: { plan: [{}, { prompt: Add a test. }], implement: 0 }

  failing tests and a reviewer's comment go back to the model:
    input: *issue
    mocks: { <<: *mocks, test: [*failing, {}] }
    steps:
      - *approve
      - reply: { node: review, values: { choice: revise, comment: Trim the name. } }
      - *approve
    expect:
      status: completed
      sent: { implement: [{}, { prompt: "expected Hello, Ana" }, { prompt: Trim the name. }], open: 1 }

  tests that keep failing end the run:
    input: *issue
    mocks: { <<: *mocks, test: *failing }
    steps: [*approve]
    expect:
      error: { node: still_failing, message: after 4 passes }
      sent: { open: 0 }

  a model that changes nothing ends the run:
    input: *issue
    mocks: { <<: *mocks, implement: { output: { summary: Done. }, changes: [] } }
    steps: [*approve]
    expect:
      error: { node: unchanged }

  a spent budget stops the model until an operator decides:
    input: *issue
    mocks: { <<: *mocks, plan: { <<: *plan, usage: { input: 1000000000 } } }
    steps: [*approve]
    expect:
      requests: [{ node: implement, type: recovery }]
      sent: { implement: 0 }
