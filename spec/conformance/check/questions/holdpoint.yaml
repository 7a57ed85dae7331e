holdpoint: 1
secrets: [HOOK]
roles: { finance: [reply, approve] }
principals: { ana: { roles: [finance] } }
public_url: https://holdpoint.example/app
notify:
  team: { type: slack, url: "${{ secrets.SLACK }}", link_expires: 1d, pipelines: [ask_] }
  mine: { type: webhook, url: "${{ input.url }}", secret: HOOK, to: anna }
