package shell

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// accepts reports whether an argument has the form that its role asks for.
func (t *Table) accepts(r role, argument word) bool {
	text := argument.text
	if argument.kind == starting {
		return false
	}
	isExact := argument.kind == exact
	switch r.name {
	case roleChoice:
		return r.choices.MatchString(text)
	case roleSuffix:
		return text == anyName().text || (isExact && forms().suffix.MatchString(text))
	case roleRef:
		return forms().ref.MatchString(text) && !strings.Contains(text, "/..")
	case roleBranch:
		return isExact && forms().branch.MatchString(text) && !forms().file.MatchString(text)
	case roleTask:
		return isExact && t.isTask(text)
	case roleSed:
		return isExact && forms().sed.MatchString(text)
	case roleAwk:
		return isExact && !forms().awkEscape.MatchString(text)
	case roleJQ:
		return isExact && !forms().jqEscape.MatchString(text)
	default:
		return false
	}
}

// isTask accepts a name such as test:unit or spotlessCheck, each of whose words is known.
func (t *Table) isTask(name string) bool {
	if strings.HasPrefix(name, ":") { // Gradle puts the module first
		name = name[strings.LastIndex(name, ":"):]
	}
	words := wordsOfName(name)
	isUnknown := func(word string) bool { return !t.Tasks.has(word) }
	return len(words) > 0 && !slices.ContainsFunc(words, isUnknown)
}

func wordsOfName(name string) []string {
	spaced := strings.ToLower(forms().hump.ReplaceAllString(name, "$1 $2"))
	return strings.FieldsFunc(spaced, func(r rune) bool { return strings.ContainsRune(" :_./-", r) })
}

type patterns struct {
	suffix, ref, branch, file, hump *regexp.Regexp
	// sed matches scripts that only print and substitute.
	sed *regexp.Regexp
	// These match what could run a command, touch a file or read the environment.
	awkEscape, jqEscape *regexp.Regexp
}

// forms are compiled on first use, so that programs which never judge a command start faster.
var forms = sync.OnceValue(func() patterns {
	const (
		branchNames   = `-|main|master|develop|trunk|[0-9a-f]{7,40}|v\d[\d.]*`
		branchFolders = `origin|upstream|feature|feat|fix|bugfix|hotfix|chore|refactor|release|dev`
	)
	return patterns{
		suffix:    regexp.MustCompile(`^[\w.%~-]*$`),
		ref:       regexp.MustCompile(`^[\w*@][\w*@./^~{}-]*$`),
		branch:    regexp.MustCompile(`^(` + branchNames + `|(` + branchFolders + `)/[\w./-]*\w)$`),
		file:      regexp.MustCompile(`\.[A-Za-z]\w*$|\.\.`),
		hump:      regexp.MustCompile(`([a-z])([A-Z])`),
		sed:       regexp.MustCompile(sedGrammar()),
		awkEscape: regexp.MustCompile(`(?s)system|getline|ENVIRON|ARGV|SYMTAB|@|\\\n|print.*[>|]`),
		jqEscape:  regexp.MustCompile(`(^|[^\w.])(env|import|include)\b|\bENV\b|\d\.env`),
	}
})

func sedGrammar() string {
	// A bracket expression could hide the delimiter, so one that holds it is not accepted.
	pattern := func(delimiter string) string {
		member := `(?:\[:\w+:\]|[^\]\[\n` + delimiter + `])`
		first := `(?:\^` + member + `|\[:\w+:\]|[^\]\[\^\n` + delimiter + `])`
		return `(?:\\[^\n]|\[` + first + member + `*\]|[^\\\[\n` + delimiter + `])*`
	}
	commands := []string{`[pdq=nNDPhHgGx]`}
	for _, delimiter := range []string{`/`, `\|`, `#`, `,`, `@`, `:`} {
		replacement := `(?:\\[^\n]|[^\\\n` + delimiter + `])*`
		commands = append(commands, `s`+delimiter+pattern(delimiter)+delimiter+replacement+delimiter+`[gpiI\d]*`)
	}
	address := `(?:[+~]?\d+|\$|/` + pattern(`/`) + `/I?)`
	selection := `(?:` + address + `(?:[,~]` + address + `)? *!? *)?`
	command := ` *` + selection + `(?:\{ *` + selection + `)?(?:` + strings.Join(commands, "|") + `)?[ }]*`
	return `^` + command + `(?:[;\n]` + command + `)*$`
}
