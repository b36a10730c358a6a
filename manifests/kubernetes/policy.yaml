# Raise this with each change, so that a replica which still has the old file cannot bring it back.
revision: 1

people:
  me: {slack: UREPLACEME}
groups:
  helpdesk: {members: [me], channel: slack:CREPLACEME}
oversight:
  group: helpdesk
agents:
  helpdesk-agent: {actions: [tickets.close]}
owners:
  - {resource: ticket/*, group: helpdesk}

actions:
  tickets.close:
    tier: change
    schema:
      type: object
      required: [ticket]
      properties:
        ticket: {type: integer, minimum: 1}
    resource: ticket/{{ args.ticket }}
    summary: Close ticket {{ args.ticket }}
    button: Approve and close
    execute: {executor: worker}
