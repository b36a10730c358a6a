# What the manual's fragments of settings take for granted.
agents:
  support-bot: {token: "${TOKEN}"}
