people:
  ann: {name: Ann Archer}
  bob: {name: Bob Baker}
  fay: {name: Fay Finch}
  max: {name: Max Miller}
  sam: {name: Sam Stone}
groups:
  support: {members: [ann, bob]}
  finance: {members: [fay]}
  commanders: {members: [max]}
  audit: {members: [sam]}
agents:
  helpdesk: {actions: ["*"]}
  billing: {actions: ["*"]}
owners:
  - {resource: order/F-*, group: finance}
  - {resource: "*", group: support}
actions:
  payments.refund:
    tier: change
    reversibility: irreversible
    schema: &payment
      type: object
      required: [order, cents]
      properties: {order: {type: string}, cents: {type: integer, minimum: 1}}
    resource: order/{{ args.order }}
    summary: Refund {{ money(args.cents, "USD") }} on order {{ args.order }}
    button: Approve and refund
    expires: 4h
    execute: {executor: target}
  payments.credit:
    tier: change
    schema: *payment
    resource: order/{{ args.order }}
    summary: Credit {{ money(args.cents, "USD") }} to {{ args.order }}
    execute: {executor: target, method: POST, path: /lost}
  plans.change:
    tier: change
    schema: *payment
    resource: order/{{ args.order }}
    summary: Change the plan of {{ args.order }}
    execute: {executor: target, method: POST, path: /plans}
    verify: {path: /plans, absent: response.status == 404, matches: response.body.changed, within: 1s}
  service.restart:
    tier: change
    schema: &named {type: object, required: [name], properties: {name: {type: string}}}
    resource: service/{{ args.name }}
    summary: Restart {{ args.name }}
    expires: 10m
    execute: {executor: target}
  customers.lookup:
    tier: observe
    schema: *named
    resource: customer/{{ args.name }}
    summary: Look up {{ args.name }}
    execute: {executor: target}
rules:
  - {name: two-people, actions: [payments.refund], when: args.order.startsWith("B-"), then: review, reviewers: [owner, finance]}
limits:
  - {name: refunds-per-day, actions: [payments.refund], sum: args.cents, window: 24h, max: 2000000, over: deny}
  - {name: credit-per-customer, actions: [payments.credit], per: [args.order.lowerAscii()], sum: args.cents, window: 24h, max: 200000, over: deny}
reason_codes:
  reject: {not_needed: Not needed}
overrides: {commanders: commanders, actions: [service.restart], resources: [service/*], reviewed_by: audit}
oversight: {group: audit}
