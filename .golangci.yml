version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errname
    - errorlint
    - exhaustive
    - forbidigo
    - gocritic
    - intrange
    - lll
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    lll:
      line-length: 120
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
    # The import directions of docs/architecture.md.
    depguard:
      rules:
        policy:
          list-mode: lax
          files: ["${config-path}/policy/**"]
          allow: [github.com/countersign-bot/countersign/policy]
          deny:
            - {pkg: github.com/countersign-bot/countersign, desc: policy imports nothing from this module}
        store:
          list-mode: lax
          files: ["${config-path}/store/**", "!${config-path}/store/storetest/**"]
          allow: [github.com/countersign-bot/countersign/policy, github.com/countersign-bot/countersign/store]
          deny:
            - {pkg: github.com/countersign-bot/countersign, desc: store imports only policy}
        bot:
          files: ["${config-path}/bot/**"]
          deny:
            - {pkg: github.com/countersign-bot/countersign/adapters, desc: bot declares interfaces and adapters fill them}
            - {pkg: github.com/countersign-bot/countersign/cmd, desc: nothing imports cmd}
            - {pkg: gorm.io, desc: queries belong in store}
        # bot/gate alone puts the parts together.
        bot-parts:
          files: ["${config-path}/bot/**", "${config-path}/adapters/**", "!${config-path}/bot/gate/**", "!$test"]
          deny:
            - {pkg: github.com/countersign-bot/countersign/bot/gate, desc: only cmd imports the gate}
            - {pkg: github.com/countersign-bot/countersign/bot/agents, desc: only bot/gate imports a part}
            - {pkg: github.com/countersign-bot/countersign/bot/review, desc: only bot/gate imports a part}
            - {pkg: github.com/countersign-bot/countersign/bot/query, desc: only bot/gate imports a part}
            - {pkg: github.com/countersign-bot/countersign/bot/signin, desc: only bot/gate imports a part}
            - {pkg: github.com/countersign-bot/countersign/bot/dispatch, desc: only bot/gate imports a part}
            - {pkg: github.com/countersign-bot/countersign/bot/delivery, desc: only bot/gate imports a part}
            - {pkg: github.com/countersign-bot/countersign/bot/sweep, desc: only bot/gate imports a part}
            - {pkg: github.com/countersign-bot/countersign/bot/recovery, desc: only bot/gate imports a part}
        bot-libraries:
          files:
            - ${config-path}/bot/*.go
            - ${config-path}/bot/aside/**
            - ${config-path}/bot/card/**
            - ${config-path}/bot/chatkit/**
            - ${config-path}/bot/command/**
            - ${config-path}/bot/fair/**
            - ${config-path}/bot/lifecycle/**
            - ${config-path}/bot/measure/**
            - ${config-path}/bot/outbox/**
            - ${config-path}/bot/passkey/**
            - ${config-path}/bot/recent/**
            - ${config-path}/bot/record/**
          deny:
            - {pkg: github.com/countersign-bot/countersign/bot/internal, desc: the engine is built on these packages}
        adapters:
          list-mode: lax
          files: ["${config-path}/adapters/**", "!$test"]
          allow: [github.com/countersign-bot/countersign/adapters/client, github.com/countersign-bot/countersign/adapters/internal]
          deny:
            - {pkg: github.com/countersign-bot/countersign/adapters, desc: of the adapters only client and internal may be imported by another}
            - {pkg: github.com/countersign-bot/countersign/cmd, desc: nothing imports cmd}
            - {pkg: gorm.io, desc: adapters never query}
            - {pkg: database/sql, desc: adapters never query}
        client:
          files: ["${config-path}/adapters/client/**", "${config-path}/manifests/**", "!$test"]
          deny:
            - {pkg: github.com/countersign-bot/countersign, desc: client and manifests import nothing from this module}
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^store\.(Open|Store)\b', msg: adapters never query}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path-except: '^adapters/'}
      - {linters: [forbidigo, lll], path: '_test\.go$'}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/countersign-bot/countersign]
