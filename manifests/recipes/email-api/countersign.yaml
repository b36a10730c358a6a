# Each file under private/ holds one credential, and is read again at each use.
database: private/countersign.db

slack:
  bot_token: {file: private/slack-bot-token}
  app_token: {file: private/slack-app-token}

agents:
  helpdesk-agent:
    token: {file: private/agent-token}

executors:
  resend:
    url: https://api.resend.com
    credential: Resend key that can only send
    headers:
      # "Bearer " and a key with sending access.
      Authorization: {file: private/authorization}
