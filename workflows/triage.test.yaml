holdpoint: 1

cases:
  an outage is urgent without asking:
    input: { title: Outage in Europe, number: 7 }
    expect:
      status: completed
      output: { choice: now, by: null }

  anything else is put to a maintainer:
    input: { title: A typo, number: 8 }
    steps:
      - reply: { as: ana, values: { choice: later }, refused: FORBIDDEN }
      - reply: { as: ben, values: { choice: later } }
    expect:
      status: completed
      output: { choice: later, by: ben }
