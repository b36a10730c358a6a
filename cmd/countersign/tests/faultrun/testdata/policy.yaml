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
  loader: {actions: [allowed.*, single.*, double.*, brief.*, batched.*, granted.*]}
  noisy: {actions: [noise.*]}

owners:
  - {resource: north/*, group: north}
  - {resource: east/*, group: east}
  - {resource: south/*, group: south}
  - {resource: west/*, group: west}

defaults:
  schema:
    type: object
    required: [job, region, amount, account]
    properties: {job: {type: integer}, region: {type: string}, amount: {type: integer}, account: {type: integer}}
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
  allowed.stateful:
    tier: prepare
    resource: &account "{{ args.region }}/account-{{ args.account }}"
    facts: &facts
      account: {executor: target, path: "/accounts/{{ args.account }}", keep: [version]}
  allowed.claimed: {tier: prepare, execute: caller}
  single.once: {tier: change}
  single.idempotent: {tier: change, execute: *idempotent}
  single.verified: {tier: change, verify: *verify}
  single.stateful: {tier: change, resource: *account, facts: *facts}
  single.claimed: {tier: change, execute: caller}
  double.once: {tier: commit}
  double.idempotent: {tier: commit, execute: *idempotent}
  double.verified: {tier: commit, verify: *verify}
  double.stateful: {tier: commit, resource: *account, facts: *facts}
  double.claimed: {tier: commit, execute: caller}
  brief.once: {tier: change, expires: 4s}
  brief.idempotent: {tier: change, expires: 4s, execute: *idempotent}
  brief.verified: {tier: change, expires: 4s, verify: *verify}
  brief.claimed: {tier: change, expires: 4s, execute: caller}
  batched.once: {tier: change, batch: &batch {vary: [job, amount, account]}}
  batched.idempotent: {tier: change, batch: *batch, execute: *idempotent}
  batched.verified: {tier: change, batch: *batch, verify: *verify}
  granted.once: {tier: change}
  granted.idempotent: {tier: change, execute: *idempotent}
  single.asked: {tier: change, execute: none, answer: {choices: "['ann', 'bob']"}}

  noise.text:
    tier: prepare
    schema: {type: object, required: [text], properties: {text: {type: string}}}
    resource: north/noise
    summary: noise
  noise.list:
    tier: prepare
    schema: {type: object, required: [items], properties: {items: {type: array, items: {type: integer}}}}
    resource: north/noise
    summary: noise
  noise.filter:
    tier: prepare
    schema:
      type: object
      required: [filter]
      properties: {filter: {$ref: "#/$defs/filter"}}
      $defs:
        filter:
          oneOf:
            - {type: string}
            - {type: object, properties: {op: {const: and}, of: {type: array, items: {$ref: "#/$defs/filter"}}}}
            - {type: object, properties: {op: {const: or}, of: {type: array, items: {$ref: "#/$defs/filter"}}}}
    resource: north/noise
    summary: noise

rules:
  - name: quadratic
    actions: [noise.list]
    when: args.items.all(a, args.items.exists_one(b, a == b))
    then: deny
  - {name: no-noise, actions: [noise.text, noise.filter], then: deny}

grants:
  - {name: region, label: More in this region, actions: [granted.*], per: [args.region], for: 1h, max: 3}
