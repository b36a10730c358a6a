go version: {effect: read}
go env:
  effect: unknown
  why: it prints settings that may hold a password
  with_args: read
  flags: -json
  args: (GO(PATH|ROOT|BIN|OS|ARCH|VERSION|MOD|MODCACHE|CACHE|WORK|FLAGS|TOOLCHAIN)|CGO_ENABLED)...
go doc: {effect: read, flags: -all -src -u -c -short -cmd, args: "([^@]*)..."}
go list:
  effect: read
  flags: -deps -test -tags= -f=
  args: "([^@]*)..."
  prints: name
  with: {-m -e -u -f -json -versions: {prints: anything}}
go mod graph|why|verify: {effect: read, flags: -m, args: text...}

go build|test|vet|run|generate|fix:
  effect: run
  flags: >
    -a -n -v -x -race -cover -trimpath -buildvcs -C=dir -p= -tags= -covermode= -coverpkg= -mod=(mod|readonly|vendor)
    -gcflags=((all=)?(-[mNlS](=\d)?\s*)+) -ldflags=((-s|-w|-X[\s=][\w./=-]+|\s)*)
  args: source...
go build|test: {flags: -o=touch}
go test:
  flags: >
    -c -json -short -failfast -benchmem -fullpath -update -run=message -skip=message -bench= -fuzz= -list= -count= -timeout=
    -parallel= -cpu= -shuffle= -benchtime= -fuzztime= -vet= -coverprofile=touch -cpuprofile=touch -memprofile=touch -trace=touch
go run: {args: program}
go fmt: {effect: write, args: source...}
go mod tidy|download|vendor: {effect: run, flags: -v -x -e -diff}
go mod|work init|sync|use: {effect: write, args: text...}
go tool cover: {effect: read, flags: -func=read -html=read -o=write}
go clean: {effect: write, flags: -testcache}
go get|install: {effect: remote, why: it can download code and install it}

gofmt|gofumpt|goimports:
  effect: read
  flags: -l -d -e -s -local= -extra
  args: read...
  with: {-w: {effect: write, in_place: true}}
staticcheck|govulncheck|gosec|revive|errcheck|deadcode: {effect: run, flags: -checks= -tags= -test, args: source...}
golangci-lint run|fmt:
  effect: run
  flags: >
    -v -n -E= -D= -c=source --config=source --no-config --enable= --disable= --enable-only= --disable-all --default= --fix
    --fast --new --new-from-rev= --timeout= --build-tags= --tests --verbose --max-issues-per-linter= --max-same-issues= --diff
  args: source...
golangci-lint version|linters|formatters: {effect: read}
