# A Slack app for Countersign in Socket Mode, which needs no public address.
#
# 1. At https://api.slack.com/apps, create an app from this manifest and install it.
# 2. Set slack.bot_token to the bot token (xoxb-), under OAuth & Permissions.
# 3. Under Basic Information, create an app-level token (xapp-) with the scope connections:write,
#    and set slack.app_token to it.
# 4. Invite the bot to each channel that the policy names.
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
  socket_mode_enabled: true
  interactivity:
    is_enabled: true
  event_subscriptions:
    bot_events:
      - app_home_opened
