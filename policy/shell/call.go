package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// call follows a simple command: its assignments, and then a builtin or a program.
func (w *walker) call(c *Command, node *syntax.CallExpr, in state) outcome {
	words := w.fields(c, node.Args, in)
	c.Argv = argvOf(words)
	assigned := in
	for _, assignment := range node.Assigns {
		name, value := w.assign(c, assignment, assigned)
		assigned = assigned.with(name, value)
		switch {
		case len(words) == 0:
			w.checkVariable(c, name)
		case name == "IFS" && words[0].is("read"):
			in.input = nil
		default:
			w.checkEnvironment(c, name, value, w.table.lookUp(words[0].text))
		}
	}
	if len(words) == 0 {
		return leaving(assigned)
	}
	return w.builtinOrProgram(c, words, in)
}

func (w *walker) builtinOrProgram(c *Command, words []word, in state) outcome {
	name, arguments := words[0], words[1:]
	switch {
	case name.is("cd"):
		moved := in
		moved.dirs = w.destination(c, arguments, in)
		return outcome{succeeded: moved, failed: in}
	case name.is("read"):
		return leaving(w.read(c, arguments, in))
	case name.is("break"), name.is("continue"):
		w.jumps = append(w.jumps, in)
		return leaving(in)
	case name.is("exit"):
		in.exited = in.exited || len(arguments) == 0 || (len(arguments) == 1 && arguments[0].isNumber())
		return leaving(in)
	default:
		out := leaving(in)
		out.output = w.invoke(c, words, in)
		return out
	}
}

// destination returns where `cd` goes, or nil if that is not known.
func (w *walker) destination(c *Command, arguments []word, in state) []string {
	if len(arguments) == 0 {
		return []string{w.place.Home}
	}
	if len(arguments) > 1 || strings.HasPrefix(arguments[0].text, "-") {
		return nil
	}
	return w.resolve(c, arguments[0], in.dirs)
}

// read sets variables from a line of standard input.
func (w *walker) read(c *Command, arguments []word, in state) state {
	arguments = slices.DeleteFunc(slices.Clone(arguments), func(argument word) bool { return argument.is("-r") })
	line := unresolved()
	if len(arguments) == 1 && len(in.input) == 1 {
		line = in.input[0].single()
	}
	for _, name := range arguments {
		if name.kind != exact || !syntax.ValidName(name.text) {
			c.doubt("%s is not the plain name of a variable", name)
		}
		w.checkVariable(c, name.text)
		in = in.with(name.text, line)
	}
	return in
}

// invokeWrapped adds a command that another one starts.
func (w *walker) invokeWrapped(words []word, in state) (output []word) {
	if !w.spend(1 + len(words)) {
		return nil
	}
	argv := argvOf(words)
	c := w.begin(strings.Join(argv, " "))
	c.Argv = argv
	if len(words) == 0 {
		c.doubt("it names no program")
		return nil
	}
	return w.invoke(c, words, in)
}

func argvOf(words []word) []string {
	argv := make([]string, len(words))
	for i, w := range words {
		argv[i] = w.String()
	}
	return argv
}
