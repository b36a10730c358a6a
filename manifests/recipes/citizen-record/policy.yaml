# Changes a citizen's address in a register, for as long as they consent.
# The register is made up, and this was tested only against a local stand-in for it. Adapt the paths to yours:
#
#   GET   /citizens/ID                   {"address": "...", "version": 7}
#   GET   /citizens/ID/consents/address  {"status": "granted" or "withdrawn"}, or 404 if never given
#   PATCH /citizens/ID                   takes {"address": "..."}; 412 unless If-Match names the version

people:
  maya: {name: Maya, slack: U0000000001}
  omar: {name: Omar, slack: U0000000002}
groups:
  # Cards show addresses, so make this a private channel.
  registrars: {members: [maya, omar], channel: "slack:C0000000001"}
agents:
  casework-agent: {actions: [citizen.change-address], clearance: restricted}
owners:
  - {resource: citizen/*, group: registrars}

actions:
  citizen.change-address:
    tier: change
    reversibility: reversible
    data: restricted
    schema:
      type: object
      required: [citizen, address]
      properties:
        citizen: {type: string, pattern: '^[0-9]{9}$'}
        address: {type: string, minLength: 1, maxLength: 200}
    resource: citizen/{{ args.citizen }}
    summary: Change the address of citizen {{ args.citizen }}
    button: Approve and change

    # Both are read when the change is proposed, and again just before it is sent.
    # Only what `keep` names is stored or shown.
    facts:
      record:
        executor: register
        path: /citizens/{{ args.citizen }}
        keep: [address, version]
      consent:
        executor: register
        path: /citizens/{{ args.citizen }}/consents/address
        keep: [status]
    diff: {before: facts.record.address, after: args.address}

    execute:
      executor: register
      method: PATCH
      path: /citizens/{{ args.citizen }}
      # The register itself refuses if someone writes after the last look.
      headers:
        If-Match: '"{{ facts.record.version }}"'
      json:
        address: args.address
      returns: '{"version": result.version}' # the reply is the whole record, which the agent has no need of

    verify:
      path: /citizens/{{ args.citizen }}
      matches: response.body.address == args.address
      absent: response.body.version == facts.record.version

    # An undo is this same action, so it too needs consent and a registrar's approval.
    undo:
      action: citizen.change-address
      args: {citizen: args.citizen, address: facts.record.address}
      unchanged: current.record.version == result.version
      within: 30d

rules:
  - name: live-consent
    when: facts.consent.status != 'granted'
    then: deny
    message: The citizen does not consent to a change of address.
