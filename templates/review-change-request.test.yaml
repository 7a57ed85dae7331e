holdpoint: 1

x-pull: &pull
  number: 12
  title: Greet people by name
  base: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
  head: &head bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb
x-mocks: &mocks
  diff: { output: "+export const greet = (name) => 'Hello, ' + name;" }
  read: [{ output: { review: A missing name is printed as undefined. } }, { output: { review: See greet.js line 1. } }]
  post: { output: { html_url: "https://github.com/example/app/pull/12#pullrequestreview-1" } }

cases:
  the review that was approved is the one posted:
    input: *pull
    mocks: *mocks
    steps:
      - reply: { values: { choice: revise, comment: Name the line. } }
      - reply: { values: { choice: approve } }
    expect:
      status: completed
      sent:
        read: [{ prompt: export const greet }, { prompt: Name the line. }]
        post: [{ body: { event: COMMENT, commit_id: *head, body: See greet.js line 1. } }]

  a rejected review is not posted:
    input: *pull
    mocks: *mocks
    steps:
      - reply: { values: { choice: reject } }
    expect: { status: rejected, sent: { post: 0 } }

  a post that may have arrived is put to an operator:
    input: *pull
    mocks: { <<: *mocks, post: { error: { status: 504 } } }
    steps:
      - reply: { values: { choice: approve } }
    expect: { requests: [{ node: post, type: recovery }], sent: { post: 1 } }

  an empty diff calls no model:
    input: *pull
    mocks: { diff: {} }
    expect: { error: { node: unreviewable }, sent: { read: 0 } }
