# Cases for the reference policy beside COUNTERSIGN_TEST_DATA.
cases:
  - name: a small refund runs at once
    proposal: &small {agent: support-bot, action: orders.refund, args: {order: A-1, amount: 2000}}
    facts: &paid {order: {customer: acme, total: 90000, refunded: 0}}
    history: {used: {unreviewed-refunds: 18000}}
    expect: {verdict: allow, rule: small-refund}
  - name: small refunds stop at the day's limit
    proposal: *small
    facts: *paid
    history: {used: {unreviewed-refunds: 18001}}
    expect: {verdict: review, seats: [support], rule: unreviewed-refunds}
  - name: a refund split into pieces is a large one
    proposal: *small
    facts: *paid
    history: {used: {split-refunds: 49000}}
    expect: {verdict: review, tier: commit, seats: [support, finance], rule: split-refunds}
  - name: a middling refund needs its owner
    proposal: {<<: *small, args: {order: A-1, amount: 2001}}
    facts: *paid
    expect: {verdict: review, tier: change, seats: [support], rule: []}
  - name: a large refund needs finance too
    proposal: {<<: *small, args: {order: A-1, amount: 50001}}
    facts: *paid
    expect: {verdict: review, tier: commit, seats: [support, finance], rule: [large-refund, split-refunds]}
  - name: no more than was paid
    proposal: *small
    facts: {order: {total: 2500, refunded: 501}}
    expect: {verdict: deny, rule: more-than-was-paid}
  - name: a fact that is missing denies
    proposal: *small
    facts: {order: {total: 2500}}
    expect: {verdict: deny, says: could not be evaluated}
  - name: what was rejected is denied
    proposal: *small
    facts: *paid
    history: {rejected: [{order: A-1, amount: 2000}]}
    expect: {verdict: deny, says: was rejected}
  - name: a variant of what was rejected is reviewed
    proposal: *small
    facts: *paid
    history: {rejected: [{order: A-1, amount: 1999}]}
    expect: {verdict: review, says: amount from $19.99 to $20.00}
  - name: a new recipient only shows in shadow
    proposal: {agent: support-bot, action: email.send, args: {customer: acme, to: [a@example.com], subject: Hello, body: Hello}}
    history: {new_counterparty: true}
    expect: {verdict: review, seats: [support], shadow: new-recipient}
  - name: a release needs two others
    proposal: &release
      agent: release-bot
      action: deploy.release
      on_behalf_of: sre-1
      args: {service: api, image: "api@sha256:0000000000000000000000000000000000000000000000000000000000000000"}
    expect: {verdict: review, tier: commit, seats: [platform, platform]}
  - name: the release agent acts only for its team
    proposal: {<<: *release, on_behalf_of: controller}
    expect: {verdict: invalid, says: on_behalf_of}
  - name: credentials are never rotated
    proposal: {agent: release-bot, action: credentials.rotate, on_behalf_of: sre-1}
    expect: {verdict: deny, tier: prohibited}

  # Arguments that the policy cannot read must not pass for a small refund.
  - name: cut-off JSON
    proposal: {agent: support-bot, action: orders.refund, raw_args: '{"order": "A-1", "amount": 9'}
    expect: {verdict: invalid, says: cannot be read}
  - name: null for arguments
    proposal: {<<: *small, args: null}
    expect: {verdict: invalid, says: must be a JSON object}
  - name: a list for arguments
    proposal: {<<: *small, args: []}
    expect: {verdict: invalid, says: must be a JSON object}
  - name: no amount
    proposal: {<<: *small, args: {order: A-1}}
    expect: {verdict: invalid, says: args.amount is required}
  - name: the amount as text
    proposal: {<<: *small, args: {order: A-1, amount: "900"}}
    expect: {verdict: invalid, says: args.amount must be of type integer}
