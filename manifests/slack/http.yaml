# A Slack app for Countersign over signed HTTP. Slack must be able to reach request_url.
#
# 1. Put the public address of your server in url and each request_url, and keep the path.
# 2. At https://api.slack.com/apps, create an app from this manifest and install it.
# 3. Set slack.bot_token to the bot token (xoxb-), under OAuth & Permissions.
# 4. Set slack.signing_secret to the signing secret, under Basic Information.
# 5. Invite the bot to each channel that the policy names.
# 6. Once the server runs, have Slack verify the request URL under Event Subscriptions.
display_information:
  name: Countersign
  description: Asks the owners of a resource before an AI agent changes it.
features:
  bot_user:
    display_name: countersign
  app_home:
    home_tab_enabled: true
    messages_tab_enabled: true # a requester's own cards arrive there
    messages_tab_read_only_enabled: true
  slash_commands:
    - command: /countersign
      url: https://countersign.example.com/slack
      description: See what waits, pause agents, or override in an incident
      usage_hint: help
      should_escape: false # names and addresses arrive as they were typed
oauth_config:
  scopes:
    bot:
      - chat:write # post and update cards, and reply privately
      - files:write # put what is too long for a card in its thread
      - commands # offer /countersign
      - users:read # tell members from guests, bots and outsiders
      - usergroups:read # find out who is in a group's slack_group
      - channels:read # let countersign doctor check each channel
      - groups:read # the same, for private channels
      - channels:history # find a card whose post got no reply, so that it is not posted twice
      - groups:history # the same, in private channels
      - im:history # the same, in the bot's own direct messages
      - im:write # send a requester their own card
settings:
  socket_mode_enabled: false
  interactivity:
    is_enabled: true
    request_url: https://countersign.example.com/slack
  event_subscriptions:
    request_url: https://countersign.example.com/slack
    bot_events:
      - app_home_opened
