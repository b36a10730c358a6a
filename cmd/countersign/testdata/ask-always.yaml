# The rest of a policy for Claude Code as earlier versions of `init` wrote it: every call asks, and the schemas are closed.
agents:
  claude-code:
    actions: ["*"]
    acts_for: [me]

# The owner of a resource reviews what is done to it. The first match wins.
owners:
  - resource: ["shell:*", "file:*"]
    group: developers

defaults:
  tier: change # waits for one owner
  execute: caller # Claude Code runs the tool, once the hook has claimed the approval
  expires: 10m # the hook waits for 9m
  cooldown: 5m # how long a rejection counts against the same folder or file
  self_review: [requester, editor] # you may approve what your agent asks, and your own edits of it

# An action is named after its tool. Its arguments are the tool's input, and `cwd`.
# Objects are closed: if Claude Code gains an input, calls that use it are blocked until you list it here.
actions:
  # Bash, PowerShell and Monitor all run commands, so a rule about commands must name all three.
  Bash:
    schema:
      type: object
      required: [command, cwd]
      properties:
        command: {type: string}
        cwd: {type: string}
        description: {type: string} # the model's own words, which nothing checks
        timeout: {type: number}
        run_in_background: {type: boolean}
        dangerouslyDisableSandbox: {type: boolean}
    resource: shell:{{ args.cwd }}
    summary: "Run {{ args.command.size() <= 80 && !args.command.contains('\\n') ? args.command : 'a long command' }}"
    button: Approve and run
    editable: [command]

  PowerShell:
    schema:
      type: object
      required: [command, cwd]
      properties:
        command: {type: string}
        cwd: {type: string}
        description: {type: string}
        timeout: {type: number}
        run_in_background: {type: boolean}
        dangerouslyDisableSandbox: {type: boolean}
    resource: shell:{{ args.cwd }}
    summary: "In PowerShell, run {{ args.command.size() <= 80 && !args.command.contains('\\n') ? args.command : 'a long command' }}"
    button: Approve and run
    editable: [command]

  # It runs a command in the background, or listens to a WebSocket.
  Monitor:
    schema:
      type: object
      required: [cwd]
      properties:
        command: {type: string}
        ws:
          type: object
          required: [url]
          properties:
            url: {type: string}
            protocols: {type: array, items: {type: string}}
        cwd: {type: string}
        description: {type: string}
        timeout_ms: {type: number}
        persistent: {type: boolean}
    resource: shell:{{ args.cwd }}
    summary: >-
      {{ !has(args.command) ? 'Listen to a WebSocket' : 'Run and watch ' +
      (args.command.size() <= 80 && !args.command.contains('\n') ? args.command : 'a long command') }}
    button: Approve and run
    editable: [command]

  # The gate cannot see what the file holds now, so the card shows the new content whole.
  Write:
    schema:
      type: object
      required: [file_path, content, cwd]
      properties:
        file_path: {type: string}
        content: {type: string}
        cwd: {type: string}
    resource: file:{{ args.file_path }}
    summary: Create or overwrite {{ args.file_path }}
    button: Approve and write
    editable: [content]

  Edit:
    schema:
      type: object
      required: [file_path, old_string, new_string, cwd]
      properties:
        file_path: {type: string}
        old_string: {type: string}
        new_string: {type: string}
        replace_all: {type: boolean}
        cwd: {type: string}
    resource: file:{{ args.file_path }}
    summary: "Edit {{ args.file_path }}{{ args.?replace_all.orValue(false) ? ', at every match' : '' }}"
    button: Approve and edit
    diff: {before: args.old_string, after: args.new_string}
    editable: [new_string]

  MultiEdit:
    schema:
      type: object
      required: [file_path, edits, cwd]
      properties:
        file_path: {type: string}
        edits:
          type: array
          minItems: 1
          items:
            type: object
            required: [old_string, new_string]
            properties:
              old_string: {type: string}
              new_string: {type: string}
              replace_all: {type: boolean}
        cwd: {type: string}
    resource: file:{{ args.file_path }}
    summary: Make several edits to {{ args.file_path }}
    button: Approve and edit
    diff:
      before: args.edits.map(e, e.old_string).join('\n⋯\n')
      after: args.edits.map(e, e.new_string).join('\n⋯\n')

  NotebookEdit:
    schema:
      type: object
      required: [notebook_path, new_source, cwd]
      properties:
        notebook_path: {type: string}
        edit_mode: {enum: [replace, insert, delete]}
        cell_id: {type: string}
        cell_type: {enum: [code, markdown]}
        new_source: {type: string}
        cwd: {type: string}
    resource: file:{{ args.notebook_path }}
    summary: In {{ args.notebook_path }}, {{ args.?edit_mode.orValue('replace') }} a cell
    button: Approve and edit
    editable: [new_source]

rules:
  # The hook sends each file's real path. From any other caller, src/../.env must not pass for a file under src/.
  - name: roundabout-path
    actions: [Write, Edit, MultiEdit, NotebookEdit]
    when: resource.matches(r'[/\\]\.\.?([/\\]|$)|//') || !resource.matches(r'^file:(/|[A-Z]:\\|\\\\)')
    then: deny
    message: Name the file by its plain path, which is absolute and without `.`, `..` or a doubled slash.

  - name: outside-the-sandbox
    actions: [Bash, PowerShell]
    when: args.?dangerouslyDisableSandbox.orValue(false)
    then: review
    message: This command asks to run outside Claude Code's sandbox.
