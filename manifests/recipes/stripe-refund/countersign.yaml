# Each file under private/ holds one credential, and is read again at each use.
database: private/countersign.db

slack:
  bot_token: {file: private/slack-bot-token}
  app_token: {file: private/slack-app-token}

agents:
  billing-agent:
    token: {file: private/agent-token}

executors:
  stripe:
    url: https://api.stripe.com
    credential: Stripe key for refunds
    headers:
      # "Bearer " and a restricted key that can read charges and write refunds, and no more.
      Authorization: {file: private/authorization}
