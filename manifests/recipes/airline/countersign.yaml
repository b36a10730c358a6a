# Each file under private/ holds one credential, and is read again at each use.
database: private/countersign.db

slack:
  bot_token: {file: private/slack-bot-token}
  app_token: {file: private/slack-app-token}

agents:
  support-agent:
    token: {file: private/agent-token}

executors:
  airline:
    url: https://booking.example.org
    credential: Booking system token
    headers:
      # "Bearer " and a token that can read customers and flights, and change reservations.
      Authorization: {file: private/authorization}
