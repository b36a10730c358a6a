# Sends e-mail through Resend's JSON API.
# Tested only against a local stand-in written from Resend's documentation, never against Resend.

people:
  maya: {name: Maya, slack: U0000000001}
  omar: {name: Omar, slack: U0000000002}
groups:
  helpdesk: {members: [maya, omar], channel: "slack:C0000000001"}
agents:
  helpdesk-agent: {actions: [email.send]}
owners:
  - {resource: mailbox/*, group: helpdesk}

actions:
  email.send:
    tier: communicate
    reversibility: irreversible
    schema:
      type: object
      required: [to, subject, text]
      properties:
        to: {type: string, format: email}
        cc: {type: array, maxItems: 5, items: {type: string, format: email}}
        subject: {type: string, maxLength: 200, pattern: '^[^\r\n]+$'}
        text: {type: string, minLength: 1} # no HTML, so the card shows what the recipient will read
    resource: mailbox/{{ args.to.lowerAscii() }}
    summary: E-mail {{ args.to }}
    button: Approve and send
    editable: [subject, text]

    # No `verify`: a key that can only send cannot read mail back. The card says accepted, not delivered.
    execute:
      executor: resend
      method: POST
      path: /emails
      json:
        from: '"Helpdesk <help@example.com>"' # fixed, so that the agent cannot write as someone else
        to: args.to
        cc: args.cc # left out if the agent gave none
        subject: args.subject
        text: args.text
      # Resend remembers an Idempotency-Key for 24 hours, and resends end after one.
      idempotent: true
      returns: '{"id": result.id}'
