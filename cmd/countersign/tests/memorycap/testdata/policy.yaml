people:
  ann: {slack: UANN}

groups:
  support: {members: [ann], channel: "slack:CSUPPORT"}
  bulk: {members: [ann], queue_limit: 1000}

agents:
  noisy: {actions: [note.add]}
  quiet: {actions: [note.add]}

owners:
  - {resource: support/*, group: support}
  - {resource: bulk/*, group: bulk}

actions:
  note.add:
    tier: change
    schema:
      type: object
      required: [team, id]
      properties:
        team: {type: string}
        id: {type: integer}
        text: {type: string}
        tags: {type: array, items: {type: string}}
    resource: "{{ args.team }}/{{ args.id }}"
    execute: caller
