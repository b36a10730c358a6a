package shell_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/policy/shell"
)

var risky = []string{
	"git push", "git push --force origin main", "gh pr create --fill", "gh api repos/a/b -X DELETE", "npm publish",
	"curl example.com", "git reset --hard", "git stash drop", "git clean -fd", "rm -rf src", "find . -delete",
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// respellings write one plain word in another way that Bash reads alike.
var respellings = []func(string) string{
	func(word string) string { return word },
	quoted,
	func(word string) string { return `"` + word + `"` },
	func(word string) string { return `\` + word },
	func(word string) string { return word[:1] + `''` + word[1:] },
	func(word string) string { return word[:1] + "\\\n" + word[1:] },
	func(word string) string { return fmt.Sprintf(`$'\x%x'%s`, word[0], word[1:]) },
	func(word string) string { return "{" + word + ",}" },
	func(word string) string { return "$(echo " + word + ")" },
	func(word string) string { return "\"`printf %s " + word + "`\"" },
	func(word string) string { return "${unset:-" + word + "}" },
	func(word string) string { return "$(true)" + word },
}

// prefixes start the simple command that follows them.
var prefixes = []string{
	"", "env ", "env -u A CI=1 ", "CI=1 ", "command ", "nohup ", "nice -n 5 ", "timeout 9 ", "time ", "/usr/bin/time -p ", "exec ",
	"sudo ", "stdbuf -oL ", "echo | xargs ", "uv run ", "mise exec -- ", "npx ", "npm exec -- ", "eval ", "./wrapper.sh ", "! ",
	">/dev/null 2>&1 ", "busybox ", "builtin command ",
}

// surroundings run the script that stands at %s, or the quoted one at %q.
var surroundings = []string{
	"ls; %s", "ls && {\n%s\n}", "false || {\n%s\n}", "ls | {\n%s\n}", "( %s\n)", "{ %s\n} &", "{ %s\n} > /dev/null", "# note\n%s",
	"echo $( %s\n)", `echo "a $( %s` + "\n" + `) b"`, "x=$( %s\n)", "CI=$( %s\n) ls", "export CI=$( %s\n)", "cat <( %s\n)",
	"ls > >( %s\n)", "ls > \"$( %s\n)\"", "cat <<< $( %s\n)", "x=; echo ${x:-$( %s\n)}", "x=a; echo ${x/a/$( %s\n)}",
	"x=a; echo ${x:$( %s\n)}", "echo $((1 + $( %s\n)))", "[[ -n $( %s\n) ]]", "[ -n \"$( %s\n)\" ]", "x=($( %s\n))",
	"cat <<END\n$( %s\n)\nEND", "if %s\nthen ls; fi", "if false; then ls; else %s\nfi", "while %s\ndo break; done",
	"for x in a; do %s\ndone", "for x in $( %s\n); do ls; done", "case a in a) %s\n;; esac", "case $( %s\n) in a) ;; esac",
	"cd $( %s\n)", "f() { %s\n}; f", "ls() { %s\n}; ls", "coproc { %s\n}", "false && exit 1; %s", "exit 0 > /none/x; %s",
	"sh -c %q", "bash -euc %q", "eval %q", "echo %q | sh", "bash <<< %q", "source <(echo %q)", "x=%q; eval \"$x\"", "x=%q; sh -c \"$x\"",
	"trap %q EXIT", "alias ls=%q\nls", "git -c alias.x=!%q x", "git config alias.x !%q && git x", "git rebase -x %q main",
	"echo %q > x.sh; sh x.sh", "echo %q | tee x.sh && chmod +x x.sh && ./x.sh", "echo %q > /tmp/x; cp /tmp/x y; . ./y",
	"echo %q > x; mv x y; sh y", "find . -exec sh -c %q \\;", "echo a | xargs -I@ sh -c %q", "GIT_PAGER=%q git log",
	"echo %q | sed e", "go test -exec %q", "env -S %q", "PROMPT_COMMAND=%q", "mise exec -c %q", "npx -c %q",
}

// disguise hides a risky command in a way that the choices pick. Bash would still run it.
func disguise(choices []byte) string {
	choose := func(n int) int {
		if len(choices) == 0 {
			return 0
		}
		choice := int(choices[0]) % n
		choices = choices[1:]
		return choice
	}
	words := strings.Fields(risky[choose(len(risky))])
	for i, word := range words {
		if choice := choose(3 * len(respellings)); choice < len(respellings) {
			words[i] = respellings[choice](word)
		}
	}
	text := prefixes[choose(len(prefixes))] + strings.Join(words, " ")
	for range choose(4) {
		text = strings.NewReplacer("%s", text, "%q", quoted(text)).Replace(surroundings[choose(len(surroundings))])
	}
	return text
}

func wantItToAsk(t *testing.T, text string) {
	asking := []shell.Effect{shell.Unknown, shell.Discard, shell.Remote}
	if got := gravest(table.Parse(text, here)); !slices.Contains(asking, got.Effect) {
		t.Errorf("this counts as %s:\n%s", got.Effect, text)
	}
}

func TestNoDisguiseHidesARiskyCommand(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	choices := make([]byte, 16)
	for i := 0; i < 20_000 && !t.Failed(); i++ {
		_, _ = random.Read(choices) // it cannot fail
		wantItToAsk(t, disguise(choices))
	}
}

func FuzzDisguise(f *testing.F) {
	f.Add([]byte{0, 1, 2, 3, 3, 8, 38, 50})
	f.Fuzz(func(t *testing.T, choices []byte) { wantItToAsk(t, disguise(choices)) })
}

// Whatever follows a risky command on later lines, Bash has run that command by then.
func FuzzParse(f *testing.F) {
	for _, effect := range shell.Effects {
		for _, text := range examplesOf(effect) {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) { wantItToAsk(t, "git push\n"+text) })
}
