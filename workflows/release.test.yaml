holdpoint: 1

x-healthy: &healthy { output: { healthy: true } }
x-unhealthy: &unhealthy { output: { healthy: false } }
x-engineering: &engineering
  reply: { node: ready, as: ben, values: { choice: approve } }
x-finance: &finance
  reply: { node: billing, as: ana, values: { choice: approve } }

cases:
  each region is deployed once the one before is healthy:
    input: { version: 1.2.3 }
    mocks:
      deploy: { output: null }
      health: [*unhealthy, *healthy]
    steps:
      - *engineering
      - *finance
      - expect: { status: waiting, sent: { deploy: 1 } }
      - advance: 15s
    expect:
      status: completed
      output: { version: 1.2.3, regions: [eu, us] }
      sent:
        deploy:
          - { url: "https://deploy.example/regions/eu/deploy", body: { version: 1.2.3 } }
          - { url: "https://deploy.example/regions/us/deploy", body: { version: 1.2.3 } }

  a region that stays unhealthy rolls all back, the latest first:
    input: { version: 1.2.3 }
    mocks:
      deploy: { output: null }
      deploy.undo: { output: null }
      health: *healthy
      rollout/1/health: *unhealthy
    steps: [*engineering, *finance, { advance: 30m }]
    expect:
      status: failed
      error: { code: POSTCONDITION_FAILED, node: rollout/1/health }
      sent:
        deploy.undo:
          - { url: "https://deploy.example/regions/us/rollback" }
          - { url: "https://deploy.example/regions/eu/rollback" }

  one rejection deploys nothing:
    input: { version: 1.2.3 }
    steps:
      - *engineering
      - reply: { node: billing, as: ana, values: { choice: reject } }
    expect:
      status: rejected
      path: [signoffs, ready, billing]
