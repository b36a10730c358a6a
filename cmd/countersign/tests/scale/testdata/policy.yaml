people:
  ann: {slack: UANN}
  fay: {slack: UFAY}
  sam: {slack: USAM}
  max: {slack: UMAX}

groups:
  # The backlog belongs to these, which decide in the console.
  north: {members: [ann], queue_limit: 1000000}
  south: {members: [ann], queue_limit: 1000000}
  east: {members: [ann], queue_limit: 1000000}
  west: {members: [ann], queue_limit: 1000000}
  # What is timed belongs to these. All of it expires after the backlog.
  support: {members: [ann], channel: "slack:CSUPPORT", queue_limit: 1000000}
  finance: {members: [fay], channel: "slack:CFINANCE", queue_limit: 1000000}
  security: {members: [sam], channel: "slack:CSECURITY"}
  commanders: {members: [max]}

agents:
  first: {actions: ["*"]}
  second: {actions: ["*"]}
  third: {actions: ["*"]}
  helper: {actions: ["*"]}
  quiet: {actions: ["*"]}

owners:
  - {resource: north/*, group: north}
  - {resource: south/*, group: south}
  - {resource: east/*, group: east}
  - {resource: west/*, group: west}
  - {resource: support/*, group: support}
  - {resource: finance/*, group: finance}

actions:
  look:
    tier: observe
    schema: &order
      type: object
      required: [team, order]
      properties:
        team: {type: string}
        order: {type: string}
        note: {type: string}
        lines: {type: array, items: {type: object, properties: {price: {type: number}}}}
    resource: &resource "{{ args.team }}/{{ args.order }}"
    execute: {executor: target}
  credit: {tier: prepare, schema: *order, resource: *resource, execute: {executor: target}}
  ship: {tier: change, expires: 8h, schema: *order, resource: *resource, execute: {executor: target}}
  refund: {tier: change, expires: 9h, schema: *order, resource: *resource, execute: {executor: target}}
  deploy: {tier: change, expires: 9h, schema: *order, resource: *resource, execute: {executor: target}}
  hurry: {tier: change, expires: 1s, schema: *order, resource: *resource, execute: {executor: target}}
  recall: {tier: change, expires: 9h, schema: *order, resource: *resource, execute: {executor: target}, batch: {vary: [order]}}
  # Each fact of these takes the target 50 ms.
  one-fact:
    tier: change
    schema: *order
    resource: *resource
    execute: {executor: target}
    facts: {a: &fact {executor: target, path: /slow, keep: [state]}}
  twenty-facts:
    tier: change
    schema: *order
    resource: *resource
    execute: {executor: target}
    facts: {
      a: *fact, b: *fact, c: *fact, d: *fact, e: *fact, f: *fact, g: *fact, h: *fact, i: *fact, j: *fact,
      k: *fact, l: *fact, m: *fact, n: *fact, o: *fact, p: *fact, q: *fact, r: *fact, s: *fact, t: *fact}
  fifty-items:
    tier: change
    schema: *order
    resource: *resource
    execute: {executor: target}
    facts: {all: {executor: target, each: lists.range(50), path: "/slow?item={{ item }}", keep: [state]}}

limits:
  - {name: credits, actions: [credit], window: 30d, max: 100000000}

overrides: {commanders: commanders, actions: [deploy], resources: ["*"], incident: "INC-[0-9]+", reviewed_by: security}
oversight: {group: security}
