holdpoint: 1
triggers:
  short: { type: cron, schedule: "30 2 * *" }
  late: { type: cron, schedule: "30 25 * * *" }
  never: { type: cron, schedule: "0 0 31 2 *" }
  lost: { type: cron, schedule: "30 2 * * *", timezone: Paris }
nodes:
  done: { type: end }
