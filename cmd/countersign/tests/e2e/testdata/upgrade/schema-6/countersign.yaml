
database: "$DATABASE"
slack: {bot_token: xoxb-slacktest-bot, signing_secret: slacktest-signing-secret, api_url: "$SLACK_URL"}
retention: 1d
agents:
  helper: {token: token-of-helper-0123456789}
  other: {token: token-of-other-01234567890}
  pager: {token: token-of-pager-01234567890}
executors:
  target: {url: "http://127.0.0.1:28461", secret: whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=, timeout: 10m, concurrency: 8}
  register: {url: "http://127.0.0.1:28461", headers: {X-Key: key-of-the-register}}
