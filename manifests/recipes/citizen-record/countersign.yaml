# Each file under private/ holds one credential, and is read again at each use.
database: private/countersign.db

slack:
  bot_token: {file: private/slack-bot-token}
  app_token: {file: private/slack-app-token}

agents:
  casework-agent:
    token: {file: private/agent-token}

executors:
  register:
    url: https://register.example.org
    credential: Register token for addresses
    headers:
      # "Bearer " and a token that can read consent and change addresses, and no more.
      Authorization: {file: private/authorization}
