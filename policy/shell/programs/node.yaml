node|tsx|ts-node:
  effect: unknown
  why: it runs whatever it reads
  with_args: run
  flags: --no-warnings --enable-source-maps --experimental-strip-types --experimental-vm-modules --trace-warnings
  args: program
  with:
    --test: {effect: run, args: source...}
    -c --check: {effect: read, args: read}
    -v: {effect: read, args: ""}
    -e -p --eval --print: &inline {effect: unknown, why: it runs code that is written in the command, args: anything}

npm|pnpm|yarn|bun: {flags: &where -s -r -w=suffix --silent --prefix=dir --cwd=dir --dir=dir --filter= --workspace= --workspaces --if-present}
pnpm: {flags: -C=dir -F=}
# These three also run a script that is named without `run`.
pnpm|yarn|bun: {effect: run, args: task argument...}
npm|pnpm|yarn|bun run|run-script: {effect: run, flags: *where, args: task argument...}
npm|pnpm|yarn|bun test|t|start: {effect: run, flags: *where, args: argument...}
pnpm|yarn|bun test|t|run: {flags: -t=message -u --run --watch --coverage --fix --check --verbose --reporter=}
# Without a package's name, they install only what the project already lists.
npm|pnpm|yarn|bun install|i|ci:
  effect: run
  flags: >
    -D --silent --frozen-lockfile --immutable --ignore-scripts --no-audit --no-fund --prefer-offline --offline
    --legacy-peer-deps --package-lock-only --save-dev --loglevel=
  otherwise: remote
npm|pnpm|yarn ls|list|why|explain|outdated: {effect: read, flags: -a --all --json --depth=, args: text...}
npm|pnpm|yarn audit: {effect: read, flags: --json --omit= --audit-level=}
npm|pnpm|yarn view|info|show: {effect: read, flags: --json, args: '(@?\w[\w./@-]*)...'}
npm|pnpm|yarn|bun publish|unpublish|deprecate|dist-tag|owner|access|login|adduser|token|npm|add|update|upgrade|dlx|create:
  {effect: remote}
npx|bunx: {effect: read, flags: --no-install, args: package}
npm|pnpm|yarn exec: {effect: read, args: package}

tsc|vue-tsc:
  effect: run
  packaged: true
  flags: -b -w -p=source --build --project=source --noEmit --pretty --strict --skipLibCheck --incremental --watch --listFiles
  args: source...
jest|vitest|mocha:
  effect: run
  packaged: true
  flags: >
    -i -u -t=message -g=message --run --ci --bail --coverage --silent --verbose --watch --watchAll --runInBand --no-coverage
    --no-cache --forceExit --passWithNoTests --detectOpenHandles --updateSnapshot --testNamePattern=message --grep=message
    --testPathPattern= --testPathPatterns= --maxWorkers= --timeout= --project= --config=source
    --reporter=(verbose|dot|json|basic|default|spec)
  args: source...
playwright: {packaged: true}
playwright test: {effect: run, flags: -g=message --grep=message --project= --workers= --headed --list --reporter=(list|line|dot), args: source...}
eslint|prettier|stylelint|oxlint:
  effect: run
  packaged: true
  flags: -c -l --check --list-different --quiet --cache --ext= --max-warnings= --ignore-unknown
  args: source...
  with: {-w --write --fix: {args: touch...}}
biome check|lint|format|ci: {effect: run, flags: --write, args: touch...}
vite|next|astro|turbo|tsx: {packaged: true}
vite|next|astro build|dev|lint|check|preview: {effect: run, flags: --port= --mode=}
turbo run: {effect: run, flags: --filter= --force, args: task...}
