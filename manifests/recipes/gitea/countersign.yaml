# Each file under private/ holds one credential, and is read again at each use.
database: private/countersign.db

slack:
  bot_token: {file: private/slack-bot-token}
  app_token: {file: private/slack-app-token}

agents:
  coding-agent:
    token: {file: private/agent-token}

executors:
  gitea:
    # Replace the host and acme/shop, here and in the policy's links.
    # With the repository in this address, no action can reach another.
    url: https://gitea.example.com/api/v1/repos/acme/shop
    credential: Gitea token for acme/shop
    headers:
      # "Bearer " and an access token with the scope write:repository.
      Authorization: {file: private/authorization}
