people:
  reviewer: {name: Account manager, slack: U0REVIEWER}

groups:
  accounts: {members: [reviewer], channel: "slack:C0ACCOUNTS", queue_limit: 1000000}

agents:
  mailer: {actions: [email.send]}

owners:
  - {resource: account/*, group: accounts}

actions:
  email.send:
    tier: communicate
    reversibility: irreversible
    schema:
      type: object
      required: [account, to, subject, body]
      properties:
        account: {type: string, pattern: '^[a-z0-9-]+$'}
        to: {type: array, minItems: 1, items: {type: string, format: email}}
        subject: {type: string, maxLength: 200}
        body: {type: string}
    resource: account/{{ args.account }}
    summary: Write to {{ args.to }}
    button: Approve and send
    execute: {executor: mail}
