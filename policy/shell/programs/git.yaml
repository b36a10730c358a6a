git: {flags: -C=dir -P --no-pager --no-optional-locks}

# Reading
git version: {effect: read}
git status:
  effect: read
  flags: -s -b -v -z -u=suffix --short --branch --porcelain --long --verbose --ignored --untracked-files --show-stash
  args: revision...
git diff|log|show|whatchanged|shortlog|range-diff|rev-list|diff-tree|diff-index|diff-files|cherry|reflog: &history
  effect: read
  flags: >
    -# -p -s -u -w -b -z -r -R -m -c -t -a -v -e -i -E -F -g -W -M=suffix -C=suffix -U=suffix -n=suffix -S=message -G=message -L=
    --abbrev --abbrev-commit --after= --all --all-match --ancestry-path --author= --before= --binary --boundary --branches
    --cached --cc --check --cherry --cherry-mark --cherry-pick --children --color --color-moved --color-words --committer=
    --compact-summary --count --date= --date-order --decorate --diff-algorithm= --diff-filter= --dirstat --email --exclude=
    --exit-code --extended-regexp --find-copies --find-object= --find-renames --first-parent --follow --format --full-diff
    --full-history --function-context --graph --grep=message --histogram --ignore-all-space --ignore-blank-lines
    --ignore-cr-at-eol --ignore-space-at-eol --ignore-space-change --invert-grep --left-only --left-right --max-count=
    --merge-base --merges --minimal --name-status --no-abbrev --no-color --no-commit-id --no-decorate --no-ext-diff --no-index
    --no-merges --no-notes --no-patch --no-prefix --no-renames --no-walk --not --numbered --numstat --objects --oneline
    --parents --patch --patience --pickaxe-regex --pretty --quiet --raw --regexp-ignore-case --relative --relative-date
    --remotes --reverse --right-only --root --shortstat --show-signature --simplify-by-decoration --since= --skip= --source
    --staged --stat --summary --tags --topo-order --unified --until= --walk-reflogs --word-diff --name-only --output=write
  args: revision...
  recursive: true
git reflog show: *history
git stash list|show: *history
git blame|annotate:
  effect: read
  flags: -L= -w -s -e -l -p -M -C --porcelain --line-porcelain --date= --since= --show-email
  args: revision...
git grep:
  effect: read
  flags: -n -i -w -v -l -L -c -h -o -q -I -E -F -P -W -p -A= -B= -C= -e=message --cached --untracked --name-only --line-number
  args: text revision...
  with: {-e: {args: revision...}}
  here: true
  recursive: true
git ls-files:
  effect: read
  flags: >
    -c -d -m -o -i -s -u -z --cached --deleted --modified --others --ignored --stage --unmerged --exclude-standard
    --error-unmatch --directory --debug --eol
  args: read...
  here: true
  recursive: true
  prints: paths
git ls-tree: {effect: read, flags: -r -d -t -l -z --name-only --long --full-tree --full-name --abbrev, args: revision...}
git cat-file: {effect: read, flags: -p -t -s -e --batch-check --batch-all-objects, args: revision...}
git rev-parse:
  effect: read
  flags: -q --quiet --short --verify --abbrev-ref --symbolic-full-name --is-inside-work-tree --is-bare-repository
  args: ref...
  prints: name
  with: {--show-toplevel --show-prefix --show-cdup --git-dir --git-common-dir --absolute-git-dir: {prints: anything}}
git merge-base: {effect: read, flags: -a --all --is-ancestor --fork-point --octopus, args: ref..., prints: name}
git describe|name-rev: {effect: read, flags: --tags --all --always --long --dirty --abbrev --contains --exact-match --match= --name-only, args: ref...}
git show-ref|for-each-ref|show-branch|check-ignore|check-attr|check-ref-format|count-objects|verify-pack|verify-commit|verify-tag|merge-tree:
  {effect: read, flags: "*", args: text...}
git fsck: {effect: read, flags: --full --no-dangling --dangling --unreachable --no-reflogs --strict --no-progress --connectivity-only}
git symbolic-ref: {effect: read, flags: -q --quiet --short, args: ref, prints: name}
git config:
  effect: read
  flags: --get --get-all --global --local --system --show-origin --show-scope --bool
  # Other sections may hold a token.
  args: ((user|core|branch|remote|init|fetch|pull|push|commit|merge|rebase|diff|gc|maintenance|alias|color)\..*)
git remote: {effect: read, flags: -v --verbose}
git remote get-url: {effect: read, flags: --push --all, args: ref}
git worktree|submodule list|status: {effect: read, flags: -v --porcelain --recursive}

# Listing, unless they are given a name
git branch:
  effect: read
  with_args: write
  flags: >
    -a -r -v -t -u= --all --remotes --verbose --contains= --no-contains= --merged= --no-merged= --points-at= --sort= --format=
    --no-color --color --track --no-track --set-upstream-to=
  args: text...
  with:
    -l --list: {effect: read}
    --show-current: {effect: read, prints: name}
    -d -m --delete --move -u --set-upstream-to --unset-upstream: {effect: write} # -d refuses what is not merged
    -D -M -f --force: {effect: discard}
git tag:
  effect: read
  with_args: write
  flags: -a -n=suffix -m=message --annotate --message=message --sort= --format= --contains= --points-at= --merged=
  args: text...
  with:
    -l --list: {effect: read}
    -d -f --delete --force: {effect: discard}

# Changing the repository in ways that git can take back
git init: {effect: write, flags: -q -b= --quiet --initial-branch=, args: touch}
git add|stage: {effect: write, flags: -A -u -p -f -N -n -v --all --update --patch --force --intent-to-add --dry-run, args: read...}
git commit:
  effect: write
  flags: >
    -a -q -s -v -m=message -F=read -C= --all --amend --no-edit --allow-empty --quiet --signoff --message=message --file=read
    --fixup= --squash= --author= --date= --trailer= --dry-run
  args: read...
git mv: {effect: write, flags: -v -k, args: move..., last: into, recursive: true}
git rm:
  effect: write
  flags: -q --quiet --ignore-unmatch
  args: remove...
  with:
    --cached: {args: read...}
    -r: {recursive: true}
    -f --force: {effect: discard}
git switch:
  effect: write
  flags: -q -d -t -c= --create= --detach --track --no-track --quiet
  args: (.*)
  with: {-C -f --force --force-create --discard-changes: {effect: discard}}
# Its operand may be a file, whose changes would be lost. Only what looks like a branch is taken for one.
git checkout:
  effect: write
  flags: -q -t -b= --track --no-track --detach --quiet
  args: branch
  otherwise: discard
  with:
    -b --detach -t --track: {args: ref}
    -- -f -B -p -m --force --ours --theirs --patch: {effect: discard}
git restore:
  effect: discard
  flags: -q -s= --source=
  args: read...
  with:
    -S --staged: {effect: write}
    -W --worktree: {effect: discard}
git reset:
  effect: write
  flags: -q -N --soft --mixed --quiet
  args: revision...
  with: {--hard --merge --keep: {effect: discard}}
git stash: {effect: write, flags: &stashing -u -k -q -m=message --include-untracked --keep-index --staged --quiet --message=message}
git stash push|save: {effect: write, flags: *stashing, args: text...}
git stash pop|apply: {effect: write, flags: -q --index --quiet, args: ref}
git merge|cherry-pick|revert:
  effect: write
  flags: -q -n -m=message -X= --no-edit --no-commit --no-ff --ff --ff-only --squash --continue --quiet --stat --signoff
  args: ref...
  with: {--skip --abort: {effect: discard}}
git cherry-pick: {flags: -x}
git rebase:
  effect: write
  flags: -q -X= --onto= --continue --autostash --autosquash --rebase-merges --update-refs --quiet
  args: ref...
  with: {--skip --abort: {effect: discard}}
git read-tree: {effect: write, args: ref}
git worktree move: {effect: write, args: move move, recursive: true}
git worktree add: {effect: write, flags: -b= -d -q --detach --track, args: touch ref}
# These only download, from a remote that the repository already has.
git fetch|pull:
  effect: write
  flags: -q -v -p -t --all --prune --tags --no-tags --quiet --depth= --unshallow --dry-run
  args: ([\w][\w-]*) ref...
  otherwise: remote
git pull: {flags: -r --rebase --no-rebase --ff --ff-only --no-edit --autostash}

git clean: {effect: discard, flags: -d -f -x -X -q, args: read..., with: {-n --dry-run: {effect: read}}}
git gc|prune|filter-branch|filter-repo|update-ref|checkout-index: {effect: discard}
git stash drop|clear: {effect: discard}
git reflog expire|delete|drop: {effect: discard}
git worktree remove|prune: {effect: discard}
git push|clone|ls-remote|send-email|send-pack|request-pull|svn|lfs: {effect: remote}
git submodule add|update: {effect: remote}

# GitHub. Whatever is not listed as a read may publish.
gh: {otherwise: remote}
gh pr|issue|run|workflow|release|repo|label|search|gist|project|secret|variable|cache: {otherwise: remote}
gh pr|issue|run|workflow|release|repo|label list|view|status: &viewing
  effect: read
  flags: >
    -R= -q=jq -L= -s= -A= -a= -l= -S=message -B= -H= -b= -j= -c -v --repo= --json= --jq=jq --template= --limit= --state=
    --author= --assignee= --label= --search=message --base= --head= --branch= --workflow= --status= --event= --commit= --user=
    --job= --attempt= --milestone= --draft --comments --log --log-failed --exit-status --verbose --yaml --all
  args: text
gh pr diff|checks: *viewing
gh pr diff: {flags: --name-only --patch --color=, args: text...}
gh pr checks: {flags: -i= --watch --required --fail-fast --interval=}
gh run watch: *viewing
gh search code|commits|issues|prs|repos:
  {effect: read, flags: -R= -q=jq -L= --repo= --owner= --json= --jq=jq --limit= --state= --author= --language= --sort=, args: text...}
gh auth status: {effect: read}
gh pr checkout: {effect: write, flags: -R= -b= --repo= --branch= --detach, args: text}
gh api:
  effect: read
  flags: >
    -i -q=jq -X=(GET|HEAD) -H=(Accept:.*|X-GitHub-Api-Version:.*) --jq=jq --method=(GET|HEAD) --template= --cache=
    --header=(Accept:.*|X-GitHub-Api-Version:.*) --paginate --slurp --include --silent -f= -F= --field= --raw-field= --input=
  args: (/?[\w{][^:]*(\?.*)?)
  otherwise: remote
  with: {-f -F --field --raw-field --input: {effect: remote}}
