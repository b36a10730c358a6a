# Each file under private/ holds one credential, and is read again at each use.
database: private/countersign.db

slack:
  bot_token: {file: private/slack-bot-token}
  app_token: {file: private/slack-app-token}

agents:
  release-agent:
    token: {file: private/agent-token}

executors:
  github:
    # Replace acme/shop. With the repository in this address, no action can reach another.
    url: https://api.github.com/repos/acme/shop
    credential: GitHub token for acme/shop
    headers:
      # "Bearer " and a fine-grained token for this repository: Actions (write) and Contents (read).
      Authorization: {file: private/authorization}
      Accept: application/vnd.github+json
      X-GitHub-Api-Version: "2022-11-28"
