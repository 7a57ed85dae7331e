holdpoint: 1

x-app: &app { platform: ios, name: Notes, package: com.example.notes, organization: Example Ltd }

cases:
  a beta needs no sign-off:
    steps:
      - reply: { node: details, values: *app }
      - reply: { node: channel }
    expect:
      status: completed
      path: [details, ready, channel, record]
      output: { package: com.example.notes, channel: beta }

  a package under another's domain is asked for again:
    steps:
      - reply: { node: details, values: { <<: *app, package: com.apple.notes } }
    expect:
      requests: [{ node: details, feedback: Use a package name under your own domain. }]

  the store needs a sign-off, which may send it back:
    steps:
      - reply: { node: details, values: *app }
      - reply: { node: channel, values: { choice: store } }
      - reply: { node: sign_off, as: ana, values: { choice: revise, comment: Find another name } }
      - reply: { node: details, values: { <<: *app, name: Jotter } }
      - reply: { node: channel, values: { choice: store } }
      - expect:
          requests: [{ node: sign_off, message: Publish Jotter to the store? }]
      - reply: { node: sign_off, as: ana, values: { choice: approve } }
    expect:
      status: completed
      output: { package: com.example.notes, channel: store }
