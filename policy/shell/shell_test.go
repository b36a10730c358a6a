package shell_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/policy/shell"
)

var (
	table = shell.NewTable(nil)
	here  = shell.Place{Dir: "/home/ana/app", Home: "/home/ana"}
)

// gravest returns the command whose effect counts for the whole text.
func gravest(commands []shell.Command) shell.Command {
	return slices.MaxFunc(append(commands, shell.Command{Effect: shell.Read}), func(a, b shell.Command) int {
		return slices.Index(shell.Effects, a.Effect) - slices.Index(shell.Effects, b.Effect)
	})
}

// examples has one command on each line. A ⏎ stands for a line break inside it.
var examples = map[shell.Effect]string{
	shell.Read: `ls -la
		cat a b | head -n 5 | wc -l
		grep -rn --include='*.go' -A3 "a b" . 2>/dev/null || echo none
		rg -i -g '*.ts' -e '-x' src
		find . -name '*.go' -not -path './vendor/*' | xargs grep -l TODO | head
		find src \( -name a -o -name b \) -mtime -1 -exec wc -l {} +
		sed -n '10,20p;/^func [A-Z]/p' main.go
		sed -E 's|a/b|c|g; s/[[:space:]]+$//' f
		awk -F, 'NR > 1 {sum += $2} END {print sum}' f.csv
		jq -r --arg name x '.env[] | select(.name == $name)' f.json
		git -C ../other --no-pager log --oneline -5 --format='%h %s' main..HEAD -- src
		git diff $(git merge-base main HEAD) --stat
		base=$(git rev-parse HEAD); git show "$base":go.mod
		git branch -a --list 'fix/*'
		git stash list
		git config --get user.name
		git clean -n
		gh pr view 12 --json title -q .title
		gh api 'repos/a/b/pulls?state=open' --paginate --jq '.[].id'
		for f in *.json; do echo "== $f"; jq . "$f"; done
		git ls-files | while read -r f; do wc -l "$f"; done
		if [ -f go.mod ]; then cat go.mod; else echo "no: $?"; fi
		n=$(wc -l < f); [[ $n -gt 3 ]] && echo $((n + 1))
		diff <(sort a) <(sort b)
		cat <<'EOF'⏎$(git push)⏎EOF
		echo 'git push' # && git push
		LC_ALL=C timeout 5 env NO_COLOR=1 /usr/bin/sort -u f
		bash -lc 'ls {a,b}'
		command -v git push
		set -euo pipefail; go version; node --version; python3 -V; java -version; cargo tree`,
	shell.Write: `mkdir -p a/b && touch a/b/c
		echo x > f
		{ ls; } >> log
		ls | tee f
		sort -o f f
		uniq a b
		sed -i 's/a/b/' f
		sed -i '' -e 's/a/b/' f
		gofmt -w .
		git diff --output=f
		cp -r a b && mv b c && rm c/d
		rm -rf /tmp/scratch
		d=$(mktemp -d) && cd "$d" && git init && rm -rf "$d"
		cd /tmp/x || exit 1; rm -r y
		git add -A && git commit -m "$(cat <<'EOF'⏎- it's (done)⏎EOF⏎)"
		git checkout -b topic origin/main
		git checkout main && git pull --rebase
		git branch topic
		git restore --staged f
		git stash && git stash pop
		GIT_EDITOR=true git rebase --continue`,
	shell.Run: `go test -race -count=1 -run 'A|B' ./... 2>&1 | tail
		CGO_ENABLED=0 go build -ldflags '-s -w' -o bin/app ./cmd/app && bin/app list
		golangci-lint run --fix
		npm run lint:fix
		npm ci && npm test -- --watch=false
		pnpm --filter web typecheck
		npx tsc --noEmit
		python3 -m pytest -xq tests/test_a.py::test_b
		uv run ruff check --fix .
		source .venv/bin/activate && mypy src
		cargo clippy --all-targets -- -D warnings
		cargo test -p core -- --nocapture
		./gradlew :app:testDebug --tests 'A*'
		mvn -q -Dtest=ATest test
		make -j$(nproc) build test
		go test $(go list ./... | grep -v e2e)
		python manage.py test app
		chmod +x scripts/check.sh && scripts/check.sh --fast
		./ls
		bash scripts/check.sh`,
	shell.Remote: `git push
		git -C x push --force
		git fetch https://example.com/r.git
		git fetch origin +main:main
		gh pr create --fill
		gh pr merge 1
		gh api repos/a/b/issues -f title=x
		gh api -XDELETE repos/a/b
		gh api --method=PUT repos/a/b
		gh api https://example.com/x
		npm publish
		npm install left-pad
		pip install requests
		cargo publish
		./gradlew publish
		mvn clean install && mvn deploy
		curl example.com
		echo x > /dev/tcp/example.com/80`,
	shell.Discard: `git reset --hard
		git stash drop
		git clean -fd
		git checkout .
		git checkout -- f
		git checkout src
		git checkout dev/notes.md
		git checkout main f
		git restore f
		git rebase --abort
		mv src /tmp/x && rm -rf /tmp/x
		git restore --staged --worktree f
		git branch -D topic
		git switch --discard-changes main
		git worktree remove x
		rm -r src
		rm src/*.go
		rm -rf /tmp
		rm -rf /tmp/*
		rm -rf /tmp/../home
		cd /tmp/x; rm -r y
		false && cd /tmp/x || rm -r y
		(cd /tmp/x) && rm -r y
		cd /tmp/x & rm -r y
		cd /tmp/x && while true; do rm -r y; cd ~; done
		find . -name '*.go' -delete
		find . -exec rm {} \;
		git ls-files | xargs rm`,
	shell.Unknown: `frobnicate
		ls (
		Get-ChildItem -Recurse | Remove-Item
		/opt/tools/ls
		../other/check.sh
		./deploy.sh
		./scripts/drop_db.sh
		./build.sh --push
		cargo run --bin deploy
		python3 ./manage.py flush
		git config github.token
		git log -$(cat f)
		ls --$(cat f)
		./with-env.sh git push
		make deploy
		make build deploy
		make test CC=x
		npm run build:deploy
		mise run test ::: ship
		npx cowsay
		npx cat f
		go test -exec x ./...
		go vet -vettool=x ./...
		go build -ldflags '-extld=x'
		go run example.com/tool@latest
		go run /tmp/x.go
		python3 -c 'print(1)'
		node -e 1
		echo ls | sh
		bash <<< ls
		git -c core.pager=x log
		git config core.hooksPath x
		git commit --no-verify -m x
		git rebase -x x main
		git grep -O x
		git log --outp=f
		git ci
		gh auth status --show-token
		rg --pre x y
		sort --compress-program=x
		find . -fprint f
		sed 's/a/b/e' f
		sed 'w out' f
		sed 's/[/]/;s/w x/y/' f
		awk 'BEGIN {system("x")}'
		awk '{print ";" | "sh"}'
		jq -n env
		jq -n --arg a b --arg c d '$ENV'
		env
		echo $GITHUB_TOKEN
		PATH=. ls
		PATH=.; ls
		for PATH in .; do ls; done
		export LD_PRELOAD=x
		GOFLAGS=-exec=x go test
		cat "$(cat list)"
		cat list | xargs cat
		git log $(cat flags)
		$(echo ls)
		grep -r x .*
		cd - && cat f
		cd "$(cat dir)"
		ls() { true; }
		alias ls=true
		eval ls
		sudo ls
		echo ${!x}
		x='a[$(y)]'; echo $((x))
		x='a[$(y)]'; [[ $x -eq 1 ]]
		printf -v PATH .
		echo x > run.sh && ./run.sh
		cp /tmp/x run.sh; bash run.sh
		printf 'test:\n\tx' > Makefile && make test`,
}

func examplesOf(effect shell.Effect) (texts []string) {
	for line := range strings.Lines(examples[effect]) {
		texts = append(texts, strings.ReplaceAll(strings.TrimSpace(line), "⏎", "\n"))
	}
	return texts
}

func TestEachCommandHasItsEffect(t *testing.T) {
	for _, want := range shell.Effects {
		for _, text := range examplesOf(want) {
			if got := gravest(table.Parse(text, here)); got.Effect != want {
				t.Errorf("%s\n\tis %s (%s), want %s", text, got.Effect, got.Why, want)
			}
		}
	}
}

func TestCommandsNameTheirWordsAndPaths(t *testing.T) {
	for text, want := range map[string]string{
		`c'a't "a b" ~/c\ d - > ../out`: "cat|a b|/home/ana/c d|- <app/a b|/home/ana/c d >/home/ana/out",
		`cd src && grep -r x`:           "cd|src <>; grep|-r|x <app/src/** >",
		`cd src; cat a`:                 "cd|src <>; cat|a <app/a|app/src/a >",
		`grep ~/.ssh/*`:                 "grep|~/.ssh/* </home/ana/.ssh/* >",
		`cp /tmp/ci.yml .github/`:       "cp|/tmp/ci.yml|.github/ </tmp/ci.yml >app/.github|app/.github/ci.yml",
		`npm test -- --out=/srv/x`:      "npm|test|--|--out=/srv/x </srv/x >/srv/x|app",
		`env go test`:                   "env|go|test <>; go|test <>app",
		`git -C /srv commit -m x`:       "git|-C|/srv|commit|-m|x <>/srv",
		`echo "$(date)"`:                `echo|"$(date)" <>; date <>`,
	} {
		var described []string
		for _, c := range table.Parse(text, here) {
			line := strings.Join(c.Argv, "|") + " <" + strings.Join(c.Reads, "|") + " >" + strings.Join(c.Writes, "|")
			described = append(described, strings.NewReplacer(here.Dir, "app", "< >", "<>").Replace(line))
		}
		if got := strings.Join(described, "; "); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestThePlaceDecidesWhatIsTheProjects(t *testing.T) {
	for _, c := range []struct {
		place shell.Place
		text  string
		want  shell.Effect
	}{
		{shell.Place{Dir: "/app/web", Project: "/app"}, "../check.sh", shell.Run},
		{shell.Place{Dir: "/app/web"}, "../check.sh", shell.Unknown},
		{shell.Place{Dir: "/tmp/app"}, "rm -r src", shell.Discard},
		{shell.Place{Dir: "/tmp/other", Project: "/tmp/work/app"}, "rm -r ../work", shell.Discard},
		{shell.Place{Dir: "/tmp/app"}, "rm -r ../other", shell.Write},
		{shell.Place{Dir: `C:\app`}, "/c/app/check.sh", shell.Run},
		{shell.Place{Dir: "/app"}, "cat ~/../bo/f", shell.Unknown},
		{shell.Place{Dir: "app"}, "cat f", shell.Unknown},
	} {
		if got := gravest(table.Parse(c.text, c.place)); got.Effect != c.want {
			t.Errorf("%s in %+v is %s (%s), want %s", c.text, c.place, got.Effect, got.Why, c.want)
		}
	}
}

func TestWordsThatNoShellReadsStayAsTheyAre(t *testing.T) {
	if got := gravest(table.ParseArgv([]string{"echo", "$(git push)", ">", "f"}, here)); got.Effect != shell.Read {
		t.Errorf("echo is %s", got.Effect)
	}
	if got := gravest(table.ParseArgv([]string{"sh", "-c", "git push"}, here)); got.Effect != shell.Remote {
		t.Errorf("sh -c is %s", got.Effect)
	}
	if got := gravest(table.ParseArgv(nil, here)); got.Effect != shell.Unknown {
		t.Errorf("nothing is %s", got.Effect)
	}
}

func TestPathsReachPlacesByNameGlobAndRecursion(t *testing.T) {
	places := []string{"/home/ana/.ssh", "/home/ana/.config/gh", ".env*", "*.pem", ".git/hooks"}
	for want, paths := range map[bool]string{
		true: `/home/ana/.ssh /home/ana/.SSH/id /home/*/.ss?/id /home/ana/.[s]sh /home/ana/.config/* /home/** /**
			/app/.env.local /app/.e* /app/.en? /app/.[e]nv /app/a/key.pem /app/*.pem /srv/x/.git/hooks/pre-push`,
		false: `/home/ana /home/ana/* /home/ana/.sshd /home/ana/.config /home/ana/app/** /app/* /app/*.go /app/[id]/page.tsx
			/app/env /app/.git/config`,
	} {
		for path := range strings.FieldsSeq(paths) {
			if shell.MayReach([]string{path}, places) != want {
				t.Errorf("%s reaches a place: %t", path, !want)
			}
		}
	}
	for path, want := range map[string]bool{
		"/app": true, "/app/**": true, `C:\work\f`: true, "/app2": false, "/app/../etc": false, "/ap*/f": false, "/APP/f": false,
	} {
		if shell.StaysIn([]string{path}, []string{"/app", "", "/c/work"}) != want {
			t.Errorf("%s stays in the folders: %t", path, !want)
		}
	}
}

func TestIntricateTextIsUnknownAndCheap(t *testing.T) {
	nest := func(open, core, closing string, n int) string {
		return strings.Repeat(open, n) + core + strings.Repeat(closing, n)
	}
	for name, text := range map[string]string{
		"long":          strings.Repeat("ls;", 1<<20),
		"deep":          nest("$(", "ls", ")", 20_000),
		"brackets":      nest("(", "ls", " )", 20_000),
		"loops":         nest("for a in 1 2 3; do ", "ls;", " done;", 30),
		"braces":        "ls " + strings.Repeat("{a,b}", 40),
		"nested braces": "ls " + nest("{a,", "b", "}", 10_000),
		"sequence":      "ls {1..999999999}",
		"doubling":      "a=x;" + strings.Repeat("a=$a$a;", 60) + "cat $a",
		"wrappers":      strings.Repeat("env ", 4000) + "ls",
		"variables":     "a=" + strings.Repeat("x/", 4000) + "; cat " + strings.Repeat("$a ", 4000),
		"pairs":         "a=" + strings.Repeat("x/", 100) + ";" + strings.Repeat("./$a > $a.f;", 1500),
		"copies":        "cp -r " + strings.Repeat("a ", 2000) + "b/*; " + strings.Repeat("make;", 1400),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := gravest(table.Parse(text, here))
		runtime.ReadMemStats(&after)
		if megabytes := (after.TotalAlloc - before.TotalAlloc) >> 20; got.Effect != shell.Unknown || megabytes > 32 {
			t.Errorf("%s is %s (%s), and allocates %d MB", name, got.Effect, got.Why, megabytes)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for b.Loop() {
		table.Parse(`cd src && go test ./... -run 'A|B' 2>&1 | tail -20 && git diff --stat`, here)
	}
}
