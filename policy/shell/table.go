package shell

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

//go:embed programs
var tableFiles embed.FS

// Table says what programs do. It never changes, and is safe for concurrent use.
type Table struct {
	*vocabulary
	root *program
}

// vocabulary is programs/vocabulary.yaml, which explains each list.
type vocabulary struct {
	SystemFolders names `yaml:"system_folders"`
	TempFolders   names `yaml:"temp_folders"`
	Environment   names `yaml:"environment"`
	Readable      names `yaml:"readable"`
	Scratch       names `yaml:"scratch"`
	Reserved      names `yaml:"reserved"`
	Tasks         names `yaml:"tasks"`
	TaskFiles     names `yaml:"task_files"`
	Alarming      names `yaml:"alarming"`
}

// names is written as words. In each, * matches any characters.
type names []string

// DecodeYAML implements [yamlfile.Decoder].
func (n *names) DecodeYAML(at yamlfile.Place) {
	text, _ := at.Text()
	*n = strings.Fields(text)
}

func (n names) has(name string) bool {
	return slices.ContainsFunc(n, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // a malformed pattern matches nothing
		return matches
	})
}

// entry describes a program or a subcommand.
type entry struct {
	Effect Effect `yaml:"effect"`
	Why    string `yaml:"why"`
	Flags  flags  `yaml:"flags"`
	Args   roles  `yaml:"args"`
	// Last is the role of the last of several operands.
	Last roles `yaml:"last"`
	// With is keyed by flags, several to a key.
	With map[string]variant `yaml:"with"`
	// WithArgs is the effect if there are operands, and Otherwise the effect of an operand that does not fit.
	WithArgs  Effect `yaml:"with_args"`
	Otherwise Effect `yaml:"otherwise"`
	Recursive bool   `yaml:"recursive"`
	// Here means that it works on its folder if it is given no path.
	Here   bool     `yaml:"here"`
	Prints printing `yaml:"prints"`
	Env    names    `yaml:"env"`
	Tasks  names    `yaml:"tasks"`
	// Packaged means that the package of the same name is this program, so that npx and its like may fetch it.
	Packaged bool `yaml:"packaged"`
}

// variant is what a flag changes in an entry.
type variant struct {
	Effect    Effect   `yaml:"effect"`
	Why       string   `yaml:"why"`
	Args      roles    `yaml:"args"`
	Prints    printing `yaml:"prints"`
	Recursive bool     `yaml:"recursive"`
	// InPlace means that it writes the files that it reads.
	InPlace bool `yaml:"in_place"`
}

// DecodeYAML implements [yamlfile.Decoder].
func (p *printing) DecodeYAML(at yamlfile.Place) {
	yamlfile.OneOf(at, p, "output",
		printsAnything, printsName, printsCount, printsPaths, printsInput, printsDir, printsTemp)
}

// program is all the entries for one name, merged.
type program struct {
	entry
	commands map[string]*program
}

func (p *program) flag(name string) (_ role, isListed bool) {
	role, isListed := p.Flags[name]
	_, varies := p.With[name]
	return role, name != "*" && (isListed || varies)
}

// takesAnyFlag is false for an abbreviation of a flag that matters, which GNU programs accept.
func (p *program) takesAnyFlag(name string) bool {
	for _, listed := range slices.Concat(slices.Collect(maps.Keys(p.Flags)), slices.Collect(maps.Keys(p.With))) {
		if strings.HasPrefix(name, "--") && strings.HasPrefix(listed, name) {
			return false
		}
	}
	return p.Flags.has("*")
}

// add merges an entry into the programs that its name's words lead to. Each word may be alternatives, as in a|b.
func (p *program) add(words []string, e entry) {
	if len(words) == 0 {
		p.merge(e)
		return
	}
	for name := range strings.SplitSeq(words[0], "|") {
		if p.commands[name] == nil {
			fresh := entry{Flags: flags{}, With: map[string]variant{}}
			p.commands[name] = &program{fresh, map[string]*program{}}
		}
		p.commands[name].add(words[1:], e)
	}
}

func (p *program) merge(e entry) {
	if e.Effect != "" {
		p.Effect = e.Effect
		p.Why = e.Why
	}
	maps.Copy(p.Flags, e.Flags)
	for flags, change := range e.With {
		for flag := range strings.FieldsSeq(flags) {
			p.With[flag] = change
		}
	}
	if e.Args != nil {
		p.Args = e.Args
	}
	if e.Last != nil {
		p.Last = e.Last
	}
	p.WithArgs = cmp.Or(e.WithArgs, p.WithArgs)
	p.Otherwise = cmp.Or(e.Otherwise, p.Otherwise)
	p.Prints = cmp.Or(e.Prints, p.Prints)
	p.Env = slices.Concat(p.Env, e.Env)
	p.Tasks = slices.Concat(p.Tasks, e.Tasks)
	p.Recursive = p.Recursive || e.Recursive
	p.Here = p.Here || e.Here
	p.Packaged = p.Packaged || e.Packaged
}

// lookUp returns the entry of a program, wherever it is installed, or nil.
func (t *Table) lookUp(name string) *program { return t.root.commands[path.Base(name)] }

// Programs is a policy's `programs`, or one file of the built-in table. Later entries add to earlier ones.
type Programs []namedEntry

type namedEntry struct {
	words []string
	entry
}

// maxAlternatives bounds the programs that one name stands for.
const maxAlternatives = 1000

// DecodeYAML implements [yamlfile.Decoder].
func (list *Programs) DecodeYAML(at yamlfile.Place) {
	for _, item := range at.Entries() {
		named := namedEntry{words: strings.Fields(item.Key)}
		item.Decode(&named.entry)
		alternatives := 1
		for _, word := range named.words {
			alternatives = min(maxAlternatives+1, alternatives*(1+strings.Count(word, "|")))
		}
		switch {
		case len(named.words) == 0 || strings.Contains(named.words[0], "/"):
			item.Faultf("name the program without a folder, followed by any subcommands")
		case strings.Contains(item.Key, "*"):
			item.Faultf("a name cannot be a glob; list its subcommands as a|b, or give it `args` or `tasks`")
		case alternatives > maxAlternatives:
			item.Faultf("stands for more than %d programs", maxAlternatives)
		default:
			*list = append(*list, named)
		}
	}
}

// YAMLForms implements [yamlfile.Varied].
func (*Programs) YAMLForms() []reflect.Type {
	return []reflect.Type{reflect.TypeFor[map[string]entry]()}
}

var builtInFiles = sync.OnceValues(func() (*vocabulary, Programs) {
	words := &vocabulary{}
	var programs Programs
	files, _ := fs.Glob(tableFiles, "programs/*.yaml") // the pattern is well-formed
	for _, name := range files {
		if path.Base(name) == "vocabulary.yaml" {
			mustDecode(name, words)
		} else {
			mustDecode(name, &programs)
		}
	}
	return words, programs
})

func mustDecode[T vocabulary | Programs](name string, target *T) {
	text, _ := tableFiles.ReadFile(name) // it was just listed
	file, err := yamlfile.Parse(name, text)
	if err == nil {
		file.Root().Decode(target)
		err = file.Err()
	}
	if err != nil {
		panic(fmt.Sprintf("shell: the built-in table is at fault: %v", err))
	}
}

var builtInTable = sync.OnceValue(func() *Table { return newTable(nil) })

// NewTable returns the built-in table, extended by more programs.
func NewTable(more Programs) *Table {
	if len(more) == 0 {
		return builtInTable()
	}
	return newTable(more)
}

func newTable(more Programs) *Table {
	words, programs := builtInFiles()
	root := &program{commands: map[string]*program{}}
	for _, named := range slices.Concat(programs, more) {
		root.add(named.words, named.entry)
	}
	return &Table{words, root}
}
