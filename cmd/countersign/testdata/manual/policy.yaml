# What the manual's fragments of a policy take for granted, and what its cases are written for.
people:
  ann: {email: ann@example.com}
  bob: {email: bob@example.com}
groups:
  support: {members: [ann, bob]}
  security: {members: [bob]}
agents:
  support-bot: {actions: ["*"]}
owners:
  - {resource: "*", group: support}
actions:
  orders.refund:
    tier: change
    schema:
      type: object
      required: [order, cents]
      properties: {order: {type: string}, cents: {type: integer}}
    resource: order/{{ args.order }}
    facts:
      order: {executor: shop, path: "/orders/{{ args.order }}", keep: [total, refunded]}
    execute: {executor: shop}
  orders.delete:
    tier: change
    schema: {type: object, required: [order], properties: {order: {type: string}}}
    resource: order/{{ args.order }}
    execute: {executor: shop, method: DELETE, path: "/orders/{{ args.order }}"}
  email.send:
    tier: communicate
    schema:
      type: object
      required: [ticket, to, body]
      properties: {ticket: {type: integer}, to: {type: string}, body: {type: string}}
    resource: ticket/{{ args.ticket }}
    execute: {executor: shop}
  payments.refund: &payment
    tier: change
    schema:
      type: object
      required: [payee, cents]
      properties: {payee: {type: string}, cents: {type: integer}}
    resource: payee/{{ args.payee }}
    execute: {executor: shop}
  payments.send: {<<: *payment, counterparty: args.payee}
rules:
  - {name: small-refund, actions: ["*.refund"], when: args.cents <= 2000, then: allow}
limits:
  - {name: unreviewed-refunds, actions: ["*.refund"], sum: args.cents, window: 24h, max: 20000, counts: unreviewed}
