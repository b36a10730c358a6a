# Written by `countersign init`. After a change, run `countersign doctor`.
# docs/reference/policy.md lists every key.

# One entry for each human. Add a `name` for cards to show.
people:
  person1: {slack: "U0000000001"}
  person2: {slack: "U0000000002"}

# A group's cards go to its channel. The bot must be able to post there.
groups:
  helpdesk:
    members: [person1, person2]
    channel: slack:C0000000001

# This group gets the alerts, and may pause the agents.
oversight:
  group: helpdesk

# Whatever is not on an agent's list is denied.
agents:
  helpdesk-agent:
    actions: [tickets.read, email.send, payments.refund]

# The owner of a resource reviews what is done to it. The first match wins.
owners:
  - resource: [ticket/*, payment/*]
    group: helpdesk

actions:
  # Runs at once, and is still audited.
  tickets.read:
    tier: observe
    schema:
      type: object
      required: [ticket]
      properties:
        ticket: {type: integer, minimum: 1}
    resource: ticket/{{ args.ticket }}
    summary: Read ticket {{ args.ticket }}
    execute: {executor: worker}

  # Waits for one owner. Objects are closed, so an agent cannot slip in a `bcc`.
  email.send:
    tier: communicate
    reversibility: irreversible
    schema:
      type: object
      required: [ticket, to, subject, body]
      properties:
        ticket: {type: integer, minimum: 1}
        to: {type: string, format: email}
        subject: {type: string, maxLength: 200, pattern: '^[^\r\n]+$'} # a line break could start another header
        body: {type: string}
    resource: ticket/{{ args.ticket }}
    summary: E-mail {{ args.to }} about ticket {{ args.ticket }}
    button: Approve and send
    execute: {executor: worker}

  # Waits for one owner, unless the rule below applies.
  payments.refund:
    tier: change
    reversibility: irreversible
    expires: 2h
    schema:
      type: object
      required: [payment, cents]
      properties:
        payment: {type: string, pattern: '^pay_[a-z0-9]+$'}
        cents: {type: integer, minimum: 1}
        currency: {enum: [EUR, USD], default: EUR}
    resource: payment/{{ args.payment }}
    summary: Refund {{ money(args.cents, args.currency) }} of {{ args.payment }}
    button: Approve and refund
    execute: {executor: worker}

  # Denied to every agent, whatever its list says. No approval lifts that.
  accounts.delete:
    tier: prohibited

rules:
  # At the tier `commit`, two people approve and each gives a reason.
  - name: big-refund
    actions: [payments.refund]
    when: args.cents > 25000
    then: review
    tier: commit
    message: Two people sign refunds above {{ money(25000, args.currency) }}.
