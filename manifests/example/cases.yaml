# Run with `countersign policy test cases.yaml`. docs/guides/policy-testing.md lists every key.
policy: policy.yaml

cases:
  - name: reading needs nobody
    proposal: {agent: helpdesk-agent, action: tickets.read, args: {ticket: 7}}
    expect: {verdict: allow}

  - name: an e-mail needs one owner
    proposal:
      agent: helpdesk-agent
      action: email.send
      args: {ticket: 7, to: kim@example.com, subject: Your order, body: It is on its way.}
    expect: {verdict: review, seats: [helpdesk]}

  - name: a refund at the threshold needs one owner
    proposal: &refund {agent: helpdesk-agent, action: payments.refund, args: {payment: pay_1, cents: 25000}}
    expect: {verdict: review, tier: change, seats: [helpdesk], rule: []}

  - name: a big refund needs two
    proposal: {<<: *refund, args: {payment: pay_1, cents: 25001}}
    expect: {verdict: review, tier: commit, seats: [helpdesk, helpdesk], rule: big-refund}

  - name: an amount sent as text is refused
    proposal: {<<: *refund, args: {payment: pay_1, cents: "90000"}}
    expect: {verdict: invalid, says: args.cents must be of type integer}

  - name: accounts are never deleted
    proposal: {agent: helpdesk-agent, action: accounts.delete}
    expect: {verdict: deny}
