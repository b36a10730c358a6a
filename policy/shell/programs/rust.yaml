cargo build|b|check|c|test|t|bench|clippy|doc|run|r|fix|nextest: &building
  effect: run
  flags: >
    -q -v -r -p= -j= -F= --quiet --verbose --release --workspace --all --all-targets --all-features --no-default-features
    --lib --bins --tests --examples --benches --doc --locked --frozen --offline --no-run --no-deps --no-fail-fast --fix
    --allow-dirty --package= --features= --bin= --test= --example= --bench= --exclude= --target= --profile= --jobs=
    --message-format= --color= --manifest-path=source
  args: argument...
cargo run|r: {flags: -p=argument --package=argument --bin=argument --example=argument}
cargo nextest run: *building
# What follows -- goes to the compiler.
cargo clippy: {args: '(-[DWA].*|--(deny|warn|allow)|[\w:]+)...'}
cargo fmt: {effect: write, flags: -p= --all --check, args: (--check)}
cargo tree|metadata|version: {effect: read, flags: -d -i= -p= -e= --depth= --duplicates --no-deps --format-version= --workspace}
cargo clean|generate-lockfile|fetch: {effect: run, flags: -p= --locked}
cargo add|update|install: {effect: remote, why: it can download code and install it}
cargo publish|yank|owner|login: {effect: remote}
rustc: {flags: --explain=, with: {--explain -V: {effect: read}}}
rustfmt: {effect: write, flags: --check --edition=, args: touch...}
rustup show: {effect: read}
