# Merges a pull request at the commit that the reviewer saw, deletes a branch, and can restore that branch.
# Tested against a real Gitea 1.25. Run the cases with `countersign policy test cases.yaml`.

people:
  maya: {name: Maya, slack: U0000000001}
  omar: {name: Omar, slack: U0000000002}
groups:
  # Cards show source code, so choose a channel whose members may read the repository.
  maintainers: {members: [maya, omar], channel: "slack:C0000000001"}
agents:
  coding-agent: {actions: [pull.merge, branch.delete]}
owners:
  - {resource: [pull/*, branch/*], group: maintainers}

actions:
  pull.merge:
    tier: change
    reversibility: compensatable
    schema:
      type: object
      required: [number]
      properties:
        number: {type: integer, minimum: 1}
    resource: pull/{{ args.number }}
    summary: "Merge #{{ args.number }} at {{ variables.head.substring(0, 7) }} into {{ facts.pull.base.ref }}"
    button: Approve and merge
    links:
      Pull request: https://gitea.example.com/acme/shop/pulls/{{ args.number }}

    variables:
      head: facts.pull.head.sha
      diff_head: facts.diff_ref[0].object.sha

    # All of this is part of what is approved. After a push, or a new result from CI, a new proposal replaces this one.
    facts:
      pull:
        executor: gitea
        path: /pulls/{{ args.number }}
        keep: [title, user.login, state, head.ref, head.sha, base.ref]
        show: [title, user.login, head.ref, head.sha]
      ci:
        executor: gitea
        path: /commits/{{ variables.head }}/status?limit=50
        keep: [state, total_count, statuses.context, statuses.status]
        show: [state]
      # Gitea makes the diff from this ref, which it moves a moment after a push. See the rule diff-is-behind.
      diff_ref:
        executor: gitea
        path: /git/refs/pull/{{ args.number }}/head
        keep: [object.sha]
        show: []
      # Gitea ignores `at`. It is here so that the diff is read after the ref, and so is never older.
      # If a push makes it newer, the head has moved too, and approving this card merges nothing.
      diff:
        executor: gitea
        path: /pulls/{{ args.number }}.diff?at={{ variables.diff_head }}
        as: diff

    execute:
      executor: gitea
      method: POST
      path: /pulls/{{ args.number }}/merge
      json:
        Do: '"merge"'
        head_commit_id: variables.head # Gitea itself refuses if someone pushes after the last look
      refused: response.status == 409 # the head has moved, or there is a conflict

    verify:
      path: /pulls/{{ args.number }}
      absent: "!response.body.merged"
      matches: response.body.head.sha == variables.head && response.body.base.ref == facts.pull.base.ref

  branch.delete:
    tier: change
    reversibility: reversible
    schema:
      type: object
      required: [branch]
      properties:
        branch: &branch-name {type: string, maxLength: 200, pattern: '^\w[\w.+#-]*(/\w[\w.+#-]*)*$'}
    resource: branch/{{ args.branch }}
    summary: Delete the branch {{ args.branch }}
    button: Approve and delete
    facts: &branch-facts
      branch:
        executor: gitea
        path: /branches/{{ args.branch }} # a slash in the name is sent as %2F, which Gitea understands
        keep: [commit.id, commit.message]
        missing: ok

    # Gitea refuses to delete the default branch or a protected one. It closes the branch's open pull requests.
    # It takes no precondition here, so a push between the last look and the call is deleted too.
    execute:
      executor: gitea
      method: DELETE
      path: /branches/{{ args.branch }}

    verify:
      path: /branches/{{ args.branch }}
      absent: response.status == 200
      matches: response.status == 404

    # This works while Gitea has the commit. Garbage collection can remove one that was never merged.
    undo:
      action: branch.restore
      args: {branch: args.branch, commit: facts.branch.commit.id}
      unchanged: current.branch == null
      within: 7d

  # No agent has this action. A maintainer proposes it with the Undo button.
  branch.restore:
    tier: change
    reversibility: compensatable
    schema:
      type: object
      required: [branch, commit]
      properties:
        branch: *branch-name
        commit: {type: string, pattern: '^([0-9a-f]{40}|[0-9a-f]{64})$'}
    resource: branch/{{ args.branch }}
    summary: Restore the branch {{ args.branch }} at {{ args.commit.substring(0, 7) }}
    button: Approve and restore
    facts: *branch-facts

    execute:
      executor: gitea
      method: POST
      path: /branches
      json: {new_branch_name: args.branch, old_ref_name: args.commit}
      refused: response.status == 409 # the name is taken
      returns: '{"commit": result.commit.id}'

    verify:
      path: /branches/{{ args.branch }}
      absent: response.status == 404
      matches: response.body.commit.id == args.commit

rules:
  - name: not-open
    actions: [pull.merge]
    when: facts.pull.state != 'open'
    then: deny
    message: Only an open pull request can be merged. This one is closed, or is merged already.

  - name: diff-is-behind
    actions: [pull.merge]
    when: facts.pull.state == 'open' && variables.diff_head != variables.head
    then: deny
    message: Gitea has not yet made the diff for the latest push. Propose the merge again in a few seconds.

  - name: ci-failed
    actions: [pull.merge]
    when: facts.ci.state in ['failure', 'error']
    then: deny
    message: CI failed on {{ variables.head.substring(0, 7) }}. Push a fix, and propose the merge again once CI passes.

  # Gitea works out `state` from one page of checks, so it can say success while a check on the next page has failed.
  - name: too-many-checks
    actions: [pull.merge]
    when: facts.ci.total_count >= 50
    then: deny
    message: This commit has 50 checks or more, and not all of them can be read. Ask a maintainer to merge it in Gitea.

  - name: ci-not-passed
    actions: [pull.merge]
    when: "!(facts.ci.state in ['success', 'failure', 'error'])"
    then: review
    message: CI has not passed on this commit. It is still running, or has not run.

  - name: no-such-branch
    actions: [branch.delete]
    when: facts.branch == null
    then: deny
    message: There is no branch {{ args.branch }}.
