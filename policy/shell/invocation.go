package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// invocation is one start of a program, being held against the program's entry in the table.
type invocation struct {
	*walker
	*Command
	in state

	// name is the program with its subcommands, and program their entry.
	name    string
	program *program
	// variant is what the flags so far have made of the entry.
	variant  variant
	values   []flagValue
	operands []word
	// rest is what follows the operand at which the program stops reading flags.
	rest []word

	// placeholder is that of `xargs -I`.
	placeholder string
	// named holds the paths that its operands name. wrote is set once an argument names one that it changes.
	named []string
	wrote bool
	// output is what a command that it wraps prints.
	output []word
}

// invoke gives the command its effect and its paths. It returns the words that the program prints, if they are known.
func (w *walker) invoke(c *Command, words []word, in state) (output []word) {
	call := &invocation{walker: w, Command: c, in: in}
	name, arguments := words[0], words[1:]
	if name.kind == starting || name.many {
		c.doubt("the name of its program, %s, cannot be resolved", name)
		return nil
	}
	call.name = path.Base(name.text)
	call.program = w.table.lookUp(name.text)
	isSystems := !strings.Contains(name.text, "/") || w.table.SystemFolders.has(path.Dir(name.text))
	switch {
	case !isSystems && call.program == nil:
		call.runScript(name, arguments)
		call.conclude(Run, "")
		return nil
	case call.program == nil:
		c.doubt("%s is not among the programs known to be harmless", brief(name.text))
		return nil
	case !isSystems: // a copy in the project can do anything that the project's code can
		call.runSource(name)
		call.conclude(Run, "")
	case len(arguments) == 1 && (arguments[0].is("--version") || arguments[0].is("--help")):
		return nil
	}

	call.parse(arguments)
	call.applyArguments()
	call.conclude(call.effect())
	return call.prints()
}

// effect is that of the entry, as its flags and operands vary it.
func (call *invocation) effect() (_ Effect, why string) {
	entry := call.program
	switch {
	case call.variant.Effect != "":
		return call.variant.Effect, call.variant.Why
	case entry.WithArgs != "" && len(call.operands) > 0:
		return entry.WithArgs, ""
	case entry.Effect != "":
		return entry.Effect, entry.Why
	default:
		return Unknown, call.name + " is known only with certain subcommands"
	}
}

// conclude records the effect. A program that changes things, and does not say which, changes its folder.
func (call *invocation) conclude(effect Effect, why string) {
	call.raise(effect, why)
	if effect == Run || (effect == Write && !call.wrote) {
		for _, dir := range call.resolve(call.Command, literal("."), call.in.dirs) {
			if !slices.Contains(call.Writes, dir) {
				call.Writes = append(call.Writes, dir)
			}
		}
	}
	if effect == Run {
		for _, file := range call.table.TaskFiles {
			call.runs = append(call.runs, call.resolve(call.Command, literal(file), call.in.dirs)...)
		}
	}
}

// refuse records an argument that the entry does not provide for.
func (call *invocation) refuse(kind string, argument word) {
	if otherwise := call.program.Otherwise; otherwise != "" && kind != "flag" {
		call.raise(otherwise, "")
		return
	}
	if argument.kind == starting {
		call.doubt("%s cannot be resolved", argument)
		return
	}
	call.doubt("the %s %s of %s is not known to be harmless", kind, brief(argument.String()), call.name)
}

// printing says what a program writes to standard output.
type printing string

const (
	printsAnything printing = "anything"
	printsName     printing = "name"
	printsCount    printing = "count"
	printsPaths    printing = "paths"
	printsInput    printing = "input" // some of its lines
	printsDir      printing = "dir"
	printsTemp     printing = "temp"
)

func (call *invocation) prints() []word {
	namesFiles := len(call.named) > 0
	switch kind := cmp.Or(call.variant.Prints, call.program.Prints); {
	case kind == printsName:
		return []word{anyName()}
	case kind == printsCount && !namesFiles:
		return []word{anyNumber()}
	case kind == printsInput && !namesFiles:
		return call.in.input
	case kind == printsPaths && namesFiles:
		return call.namedWords()
	case kind == printsDir:
		return []word{workingDir(call.in.dirs)}
	case kind == printsTemp:
		return []word{{text: "/tmp/tmp.*", kind: matching}}
	default:
		return call.output
	}
}

func (call *invocation) namedWords() (words []word) {
	for _, name := range call.named {
		words = append(words, word{text: name, kind: matching, many: true})
	}
	return words
}
