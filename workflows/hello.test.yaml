holdpoint: 1

cases:
  a warm greeting is approved:
    input: { name: Ada }
    steps:
      - reply: { node: tone, values: { choice: warm } }
      - reply: { node: review, values: { choice: approve } }
    expect:
      status: completed
      output: { greeting: "Hi, Ada!", approved_by: [dev] }

  a revision goes back to the tone, with the comment:
    input: { name: Ada }
    steps:
      - reply: { node: tone, values: { choice: warm } }
      - reply: { node: review, values: { choice: revise, comment: Too familiar } }
      - expect:
          requests: [{ node: tone, feedback: Too familiar }]
      - reply: { node: tone, values: { choice: formal } }
    expect:
      path: [tone, draft, review, tone, draft, review]
      requests: [{ node: review, show: "Good day, Ada!" }]
