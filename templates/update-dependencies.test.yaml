holdpoint: 1

x-mocks: &mocks
  update: { changes: [package-lock.json] }
  test: {}
  adapt: { output: { summary: The parser has a new name. }, changes: [package-lock.json, parse.js] }
  open: {}
x-failing: &failing { output: { exit_code: 1, stdout: parse is not a function } }
x-approve: &approve { reply: { node: review, values: { choice: approve } } }

cases:
  an update that breaks nothing calls no model:
    mocks: *mocks
    steps: [*approve]
    expect:
      path: [update, test, review, open]
      sent: { open: { body: No code had to change., files: [package-lock.json] } }

  with nothing to update, nobody is asked:
    mocks: { update: { changes: [] } }
    expect: { output: { updated: false } }

  the model mends what breaks, and takes a reviewer's comment:
    mocks: { <<: *mocks, test: [*failing, {}] }
    steps:
      - reply: { node: review, values: { choice: revise, comment: Drop the old shim. } }
      - *approve
    expect:
      status: completed
      sent:
        adapt: [{ prompt: parse is not a function }, { prompt: Drop the old shim. }]
        open: { body: The parser has a new name., files: [package-lock.json, parse.js] }

  tests that keep failing end the run:
    mocks: { <<: *mocks, test: *failing }
    expect: { error: { node: still_failing }, sent: { adapt: 3, open: 0 } }

  a model that undoes every update ends the run:
    mocks: { <<: *mocks, test: *failing, adapt: { output: { summary: Held back. }, changes: [] } }
    expect: { error: { node: held_back } }

  an update that fails proposes nothing:
    mocks: { update: { output: { exit_code: 1 } } }
    expect: { status: failed, path: [update] }
