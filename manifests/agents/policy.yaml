# Put your own member and channel ids here. docs/reference/policy.md lists every key.
people:
  me: {slack: "U0000000001"}

groups:
  helpdesk: {members: [me], channel: "slack:C0000000001"}

oversight: {group: helpdesk}

agents:
  helpdesk-agent: {actions: [orders.refund]}

owners:
  - {resource: order/*, group: helpdesk}

actions:
  orders.refund:
    tier: change
    reversibility: irreversible
    schema:
      type: object
      required: [order, cents]
      properties:
        order: {type: string}
        cents: {type: integer, minimum: 1}
    resource: order/{{ args.order }}
    summary: Refund {{ money(args.cents, "USD") }} of order {{ args.order }}
    button: Approve and refund
    editable: [cents]
    self_review: [editor] # so that one person can try an edit; without it, someone else approves that
    execute: caller # the agent's tool acts, once it has claimed the approval
