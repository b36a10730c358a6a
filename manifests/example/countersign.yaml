# Written by `countersign init`. After a change, run `countersign doctor`.
# docs/reference/settings.md lists every key. Paths are relative to this file.

listen: 127.0.0.1:8080
database: private/countersign.db # or a postgres:// URL, for several replicas
data_key: {file: private/data-key} # encrypts secrets in the database; keep a copy apart from its backups
policy: policy.yaml

# With an app token, Countersign dials out to Slack (Socket Mode), and needs no public address.
slack:
  bot_token: {file: private/slack-bot-token}
  app_token: {file: private/slack-app-token}

# Who may propose. The name must also be listed under `agents` in the policy.
agents:
  helpdesk-agent:
    token: {file: private/helpdesk-agent-token}

# Your service, which does the work once it is approved. It holds the real credentials; the agent holds none.
executors:
  worker:
    url: "https://worker.example.com/execute"
    secret: {file: private/worker-secret} # your service checks each call's signature with it
