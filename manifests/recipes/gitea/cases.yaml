# Run with `countersign policy test cases.yaml`.
cases:
  - name: a merge needs one maintainer
    proposal: &merge {agent: coding-agent, action: pull.merge, args: {number: 7}}
    facts: &passing
      pull: &pull
        title: Round prices down
        user: {login: kim}
        state: open
        head: {ref: fix/rounding, sha: 1a2b3c4d5e6f1a2b3c4d5e6f1a2b3c4d5e6f1a2b}
        base: {ref: main}
      ci: {state: success, total_count: 1, statuses: [{context: tests, status: success}]}
      diff_ref: [{object: {sha: 1a2b3c4d5e6f1a2b3c4d5e6f1a2b3c4d5e6f1a2b}}]
      diff: "-round(price)\n+floor(price)\n"
    expect: {verdict: review, seats: [maintainers], rule: []}

  - name: a commit that failed CI is not merged
    proposal: *merge
    facts: {<<: *passing, ci: {state: failure, total_count: 1, statuses: [{context: tests, status: failure}]}}
    expect: {verdict: deny, rule: ci-failed, says: CI failed on 1a2b3c4}

  - name: the reviewer is told that CI is still running
    proposal: *merge
    facts: {<<: *passing, ci: {state: pending, total_count: 1, statuses: [{context: tests, status: pending}]}}
    expect: {verdict: review, seats: [maintainers], rule: ci-not-passed}

  - name: the reviewer is told that CI has not run
    proposal: *merge
    facts: {<<: *passing, ci: {state: "", total_count: 0, statuses: null}}
    expect: {verdict: review, seats: [maintainers], rule: ci-not-passed}

  - name: a full page of checks could hide a failure
    proposal: *merge
    facts: {<<: *passing, ci: {state: success, total_count: 50, statuses: []}}
    expect: {verdict: deny, rule: too-many-checks}

  - name: a closed pull request is not merged
    proposal: *merge
    facts: {<<: *passing, pull: {<<: *pull, state: closed}}
    expect: {verdict: deny, rule: not-open}

  - name: the diff of an earlier commit is never shown
    proposal: *merge
    facts: {<<: *passing, diff_ref: [{object: {sha: 9f8e7d6c5b4a9f8e7d6c5b4a9f8e7d6c5b4a9f8e}}]}
    expect: {verdict: deny, rule: diff-is-behind}

  - name: deleting a branch needs one maintainer
    proposal: &delete {agent: coding-agent, action: branch.delete, args: {branch: fix/rounding}}
    facts: {branch: {commit: {id: 1a2b3c4d5e6f1a2b3c4d5e6f1a2b3c4d5e6f1a2b, message: Round prices down}}}
    expect: {verdict: review, seats: [maintainers]}

  - name: a branch that does not exist is not deleted
    proposal: *delete
    facts: {branch: null}
    expect: {verdict: deny, rule: no-such-branch}

  - name: a branch name cannot lead out of its path
    proposal: {<<: *delete, args: {branch: fix/../../tags/v1}}
    expect: {verdict: invalid}

  - name: the agent cannot create a branch
    proposal:
      agent: coding-agent
      action: branch.restore
      args: {branch: fix/rounding, commit: 1a2b3c4d5e6f1a2b3c4d5e6f1a2b3c4d5e6f1a2b}
    expect: {verdict: deny}
