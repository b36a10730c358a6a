# A starting point for `countersign serve --config countersign.yaml`.
# docs/settings.md lists every key. Paths are relative to this file.

listen: 127.0.0.1:8080
database: countersign.db # or a postgres:// URL, for several replicas
policy: policy.yaml

# With an app token, Countersign dials out to Slack (Socket Mode), and needs no public address.
slack:
  bot_token: ${SLACK_BOT_TOKEN}
  app_token: ${SLACK_APP_TOKEN}

# Who may propose. The name must also stand under `agents` in the policy.
agents:
  helpdesk-agent:
    token: ${HELPDESK_AGENT_TOKEN} # openssl rand -hex 24

# Your service, which does the work once it is approved. It holds the real credentials; the agent holds none.
executors:
  worker:
    url: http://127.0.0.1:9090/execute
    secret: ${WORKER_SECRET} # echo "whsec_$(openssl rand -base64 32)"
