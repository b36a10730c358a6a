people:
  ann: {name: Ann, slack: UANN}
  bob: {name: Bob, slack: UBOB}
  out: {name: Onlooker, slack: UOUT}

groups:
  north: {members: [ann, bob], channel: "slack:CNORTH", queue_limit: 100000}
  east: {members: [ann, bob], channel: "slack:CEAST", queue_limit: 100000}
  south: {members: [ann, bob], channel: "slack:CSOUTH", queue_limit: 100000}
  west: {members: [ann, bob], channel: "slack:CWEST", queue_limit: 100000}

agents:
  loader: {actions: ["*"]}

owners:
  - {resource: north/*, group: north}
  - {resource: east/*, group: east}
  - {resource: south/*, group: south}
  - {resource: west/*, group: west}

defaults:
  schema:
    type: object
    required: [job, region, amount]
    properties: {job: {type: integer}, region: {type: string}, amount: {type: integer}}
  resource: "{{ args.region }}/{{ args.job }}"
  summary: job {{ args.job }}
  button: Approve
  execute: {executor: target}

# An action's name is its review, and then how it is run.
actions:
  allowed.once: {tier: prepare}
  allowed.idempotent: {tier: prepare, execute: &idempotent {executor: target, idempotent: true}}
  allowed.verified:
    tier: prepare
    verify: &verify
      path: /effects/{{ args.job }}
      absent: response.status == 404
      matches: response.body.amount == args.amount
      within: 2s
  single.once: {tier: change}
  single.idempotent: {tier: change, execute: *idempotent}
  single.verified: {tier: change, verify: *verify}
  double.once: {tier: commit}
  double.idempotent: {tier: commit, execute: *idempotent}
  double.verified: {tier: commit, verify: *verify}
  brief.once: {tier: change, expires: 4s}
  brief.idempotent: {tier: change, expires: 4s, execute: *idempotent}
  brief.verified: {tier: change, expires: 4s, verify: *verify}
