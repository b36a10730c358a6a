people:
  ann: {name: Ann}
  bob: {name: Bob}
groups:
  support: {members: [ann, bob]}
oversight: {group: support}
agents:
  bot: {actions: ["*"]}
owners:
  - {resource: "*", group: support}
actions:
  letter.send:
    tier: communicate
    schema:
      type: object
      required: [to, subject, body, copies, post]
      properties:
        to: {type: string, format: email}
        subject: {type: string}
        body: {type: string}
        copies: {type: integer, minimum: 1}
        post: {enum: [first, second]}
    resource: letter/{{ args.to }}
    summary: Send a letter to {{ args.to }}
    editable: [to, subject, body, copies, post]
    execute: {executor: shop, method: POST, path: /letters, json: {to: args.to, body: args.body}}
  stock.set:
    tier: change
    reversibility: reversible
    schema:
      type: object
      required: [item, count]
      properties: {item: {type: string}, count: {type: integer}, pin: {type: string}}
    secret: [pin]
    resource: item/{{ args.item }}
    summary: Set the stock of {{ args.item }} to {{ args.count }}
    facts:
      stock: {executor: shop, path: "/stock/{{ args.item }}", keep: [count]}
    execute: {executor: shop, method: PUT, path: "/stock/{{ args.item }}", json: {count: args.count}}
    verify:
      path: /stock/{{ args.item }}
      matches: response.body.count == args.count && response.body.note != ""
    undo:
      action: stock.set
      args: {item: args.item, count: facts.stock.count}
      unchanged: current.stock.count == args.count
      within: 1d
