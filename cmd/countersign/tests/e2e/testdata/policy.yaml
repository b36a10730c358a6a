people:
  ann: {name: Ann, slack: UANN, discord: 1187654321098765401, email: ann@example.com}
  bob: {name: Bob, slack: UBOB, discord: 1187654321098765412}
  cat: {name: Cat, slack: UCAT, discord: 1187654321098765423}
  fay: {name: Fay, slack: UFAY, discord: 1187654321098765434}
  sam: {name: Sam, slack: USAM, discord: 1187654321098765445}
  out: {name: Onlooker, slack: UOUT, discord: 1187654321098765456}
  max: {name: Max, slack: UMAX, discord: 1187654321098765467}
  kim: {name: Kim, slack: UKIM, discord: 1187654321098765478}

groups:
  support: {members: [ann, bob, cat], channel: "slack:CSUPPORT"}
  finance: {members: [fay], channel: "slack:CFINANCE"}
  oncall: {slack_group: SONCALL, channel: "slack:CONCALL"}
  security: {members: [sam, kim], channel: "slack:CSECURITY"}
  commanders: {members: [max, kim]}

agents:
  helper: {actions: ["*"]}
  other: {actions: [email.*]}
  pager: {actions: [deploy.*], acts_for: [oncall]}

owners:
  - {resource: service/*, group: oncall}
  - {resource: [customer/*, order/*, db/*, file/*], group: support}

actions:
  orders.lookup:
    tier: observe
    schema: {type: object, required: [order], properties: {order: {type: string}}}
    resource: order/{{ args.order }}
    execute: {executor: target}

  email.draft:
    tier: prepare
    schema: &email
      type: object
      required: [to, subject, body]
      properties:
        to: {type: array, minItems: 1, items: {type: string, format: email}}
        subject: {type: string, pattern: '^[^\r\n]*$'}
        body: {type: string}
    resource: customer/{{ args.to[0] }}
    execute: {executor: target}

  email.send:
    tier: communicate
    reversibility: irreversible
    schema: *email
    resource: customer/{{ args.to[0] }}
    summary: Send an e-mail to {{ args.to }}
    button: Approve and send
    editable: [subject, body, to]
    execute: {executor: target}

  orders.refund:
    tier: change
    schema:
      type: object
      required: [order, amount]
      properties:
        order: {type: string}
        amount: {type: integer, minimum: 1}
        currency: {enum: [USD, EUR], default: USD}
    resource: order/{{ args.order }}
    summary: Refund {{ money(args.amount, args.currency) }} on order {{ args.order }}
    button: Approve and refund
    editable: [amount, currency]
    execute: {executor: target}

  credit.grant:
    tier: prepare
    schema: {type: object, properties: {amount: {type: integer}}}
    resource: customer/any
    execute: {executor: target}

  db.drop:
    tier: commit
    schema: {type: object, required: [table], properties: {table: {type: string}}}
    resource: db/{{ args.table }}
    summary: Drop the table {{ args.table }}
    button: Approve and drop
    execute: {executor: target}

  db.rotate:
    tier: change
    schema:
      type: object
      properties:
        user: {type: string}
        password: {type: string, pattern: '^[a-z0-9-]+$'}
        headers: {type: object, additionalProperties: {type: string}}
    secret: [password, headers.authorization]
    resource: db/main
    execute: {executor: target}

  files.delete:
    tier: change
    self_review: [requester]
    schema: {type: object, additionalProperties: true, required: [path], properties: {path: {type: string}, copy: {type: string, contentEncoding: base64}}}
    resource: file/{{ args.path }}
    summary: Delete {{ args.path }}
    execute: {executor: target}

  deploy.release:
    tier: change
    expires: 1h
    schema: {type: object, required: [version], properties: {version: {type: string}}}
    resource: service/api
    summary: Deploy {{ args.version }}
    button: Approve and deploy
    execute: {executor: target}

  keys.export:
    tier: prohibited

rules:
  - {name: large-refund, actions: [orders.refund], when: args.amount > 50000, then: review, tier: commit, reviewers: [owner, finance]}
  - {name: vip-order, actions: [orders.lookup], when: resource.startsWith("order/VIP"), then: review}
  - {name: large-credit, actions: [credit.grant], when: args.amount > 100, then: review}

overrides:
  commanders: commanders
  actions: [deploy.*, db.drop]
  resources: [service/*, db/*]
  when: resource != "db/ledger"
  incident: INC-[0-9]+
  reviewed_by: security

oversight: {group: security}
