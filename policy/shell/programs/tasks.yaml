# Task runners. vocabulary.yaml has the words that a task's name may be made of.
make|gmake: {effect: run, flags: -s -k -B -n -j=suffix -C=dir --silent --keep-going --no-print-directory --dry-run, args: task...}
just|task: {effect: run, flags: -l --list --summary, args: task...}
mise run|r: {effect: run, flags: -q -f --quiet --force, args: task argument...}
mise exec|x: {effect: read, args: command}
mise tasks|ls|list|current|version: {effect: read}
mise which|where: {effect: read, args: text}
pre-commit run: {effect: run, flags: -a -v --all-files --verbose --files --show-diff-on-failure, args: argument...}
shellcheck: {effect: read, flags: -x -s= -e= -f= -S= --severity= --shell= --format=, args: read...}
shfmt: {effect: read, flags: -l -d -s -i= -ci -bn, args: read..., with: {-w: {effect: write, in_place: true}}}
actionlint|yamllint|hadolint: {effect: read, args: read...}
