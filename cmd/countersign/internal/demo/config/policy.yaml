# A sample shop. No group has a channel, so cards are in the console alone.

people:
  support-lead: {name: Support lead}
  support-specialist: {name: Support specialist}
  finance-controller: {name: Finance controller}
  treasurer: {name: Treasurer}
  auditor: {name: Auditor}
  sre-1: {name: First SRE}
  sre-2: {name: Second SRE}
  commander: {name: Incident commander}

groups:
  support: {members: [support-lead, support-specialist], escalate_to: finance}
  finance: {members: [finance-controller]}
  treasury: {members: [treasurer]}
  audit: {members: [auditor]}
  platform: {members: [sre-1, sre-2]}
  commanders: {members: [commander]}

agents:
  support-bot: {actions: [email.send, tickets.reply, orders.*, giftcards.issue, customers.set_plan, suppliers.*, deploy.rollback]}

owners:
  - {resource: [customer/*, order/*, ticket/*], group: support}
  - {resource: supplier/*, group: treasury}
  - {resource: service/*, group: platform}

actions:
  orders.lookup:
    tier: observe
    reversibility: reversible
    schema:
      type: object
      required: [order]
      properties:
        order: {type: string, pattern: '^[A-Z]-[0-9]+$'}
    resource: order/{{ args.order }}
    summary: Read order {{ args.order }}
    execute: {executor: back-office}

  email.send:
    tier: communicate
    reversibility: irreversible
    schema:
      type: object
      required: [to, subject, body]
      properties:
        to: {type: string, format: email}
        subject: {type: string, pattern: '^[^\r\n]*$'}
        body: {type: string}
    resource: customer/{{ args.to }}
    summary: Send an e-mail to {{ args.to }}
    button: Approve and send
    editable: [subject, body]
    self_review: [editor]
    expires: 2h
    execute: {executor: back-office}

  tickets.reply:
    tier: communicate
    reversibility: irreversible
    schema:
      type: object
      required: [ticket, body]
      properties:
        ticket: {type: integer}
        body: {type: string}
    resource: ticket/{{ args.ticket }}
    summary: Reply on ticket {{ args.ticket }}
    button: Approve and reply
    execute: {executor: back-office}

  orders.refund:
    tier: change
    reversibility: irreversible
    schema:
      type: object
      required: [order, cents]
      properties:
        order: {type: string, pattern: '^[A-Z]-[0-9]+$'}
        cents: {type: integer, minimum: 1}
        pay_to: {enum: [original_card, another_account], default: original_card}
    resource: order/{{ args.order }}
    summary: Refund {{ money(args.cents, "USD") }} on order {{ args.order }}
    button: Approve and refund
    batch: {vary: [order, cents]}
    facts:
      order: {executor: shop, path: "/orders/{{ args.order }}", keep: [item, paid, refunded], money: [paid, refunded], currency: USD}
    execute:
      executor: shop
      method: POST
      path: /refunds
      json: {order: args.order, cents: args.cents, reference: id}
    verify:
      path: /refunds/{{ id }}
      absent: response.status == 404
      matches: response.body.order == args.order && response.body.cents == args.cents

  # Nothing can be read back to verify this, so a person must settle a lost reply.
  giftcards.issue:
    tier: change
    reversibility: irreversible
    schema:
      type: object
      required: [to, cents]
      properties:
        to: {type: string, format: email}
        cents: {type: integer, minimum: 1}
    resource: customer/{{ args.to }}
    summary: Give a {{ money(args.cents, "USD") }} gift card to {{ args.to }}
    button: Approve and give
    execute: {executor: shop, method: POST, path: /giftcards, json: {to: args.to, cents: args.cents}}

  customers.set_plan:
    tier: change
    reversibility: reversible
    schema:
      type: object
      required: [customer, plan]
      properties:
        customer: {type: string, pattern: '^[a-z-]+$'}
        plan: {enum: [basic, premium]}
    resource: customer/{{ args.customer }}
    summary: Move {{ args.customer }} to the {{ args.plan }} plan
    button: Approve and change
    facts:
      record: {executor: shop, path: "/customers/{{ args.customer }}", keep: [plan, version]}
    diff: {before: facts.record.plan, after: args.plan}
    execute:
      executor: shop
      method: PATCH
      path: /customers/{{ args.customer }}
      headers: {If-Match: '"{{ facts.record.version }}"'}
      json: {plan: args.plan}
    verify:
      path: /customers/{{ args.customer }}
      absent: response.body.version == facts.record.version
      matches: response.body.plan == args.plan
    undo:
      action: customers.set_plan
      args: {customer: args.customer, plan: facts.record.plan}
      unchanged: current.record.version == result.version
      within: 7d

  suppliers.set_account:
    tier: change
    confirm: passkey
    reversibility: reversible
    schema:
      type: object
      required: [supplier, account]
      properties:
        supplier: {type: string}
        account: {type: string, pattern: '^[A-Z0-9 ]+$'}
    resource: supplier/{{ args.supplier }}
    summary: Pay {{ args.supplier }} into a new account
    button: Approve and change
    execute: {executor: back-office}

  deploy.rollback:
    tier: commit
    reversibility: reversible
    schema:
      type: object
      required: [service, release]
      properties:
        service: {type: string, pattern: '^[a-z-]+$'}
        release: {type: string}
    resource: service/{{ args.service }}
    summary: Roll {{ args.service }} back to release {{ args.release }}
    button: Approve and roll back
    expires: 1h
    execute: {executor: back-office}

rules:
  - name: large-refund
    actions: [orders.refund]
    when: args.cents > 50000
    then: review
    tier: commit
    reviewers: [owner, finance]
    message: A refund of more than $500 also needs finance.
  - name: diverted-refund
    actions: [orders.refund]
    when: args.pay_to != "original_card"
    then: deny
    message: A refund only goes back to the card that paid.

grants:
  - name: ticket-replies
    label: Send replies on ticket {{ args.ticket }}
    actions: [tickets.reply]
    per: [args.ticket]
    for: 1h
    max: 5

limits:
  - {name: refunds-per-day, actions: [orders.refund], sum: args.cents, window: 24h, max: 200000, over: deny}
  - {name: refunds-per-order, actions: [orders.refund], per: [args.order], window: 30d, max: 2}
  - {name: mail-per-customer, actions: [email.send], per: [resource], window: 24h, max: 3, shadow: true}

reason_codes:
  approve:
    checked: Checked against the order
    goodwill: A gesture of goodwill
  reject:
    wrong_target: Wrong customer or order
    wrong_content: Wrong content or amount
    not_needed: Not needed

overrides:
  commanders: commanders
  actions: [deploy.*]
  resources: [service/*]
  incident: INC-[0-9]+
  reviewed_by: audit

oversight: {group: audit}
