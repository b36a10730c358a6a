package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// variable returns a variable's value. One that comes from the environment could hold a secret.
func (w *walker) variable(c *Command, name string, in state) word {
	if value, isSet := in.variables[name]; isSet {
		return value
	}
	switch name {
	case "?", "$", "!", "#", "RANDOM", "SECONDS", "PIPESTATUS", "UID":
		return anyNumber()
	case "HOME":
		return literal(w.place.Home)
	case "PWD":
		return workingDir(in.dirs)
	}
	if !w.table.Environment.has(name) && !w.table.Readable.has(name) {
		c.doubt("it reads the environment variable %s", brief(name))
	}
	return unresolved()
}

func workingDir(dirs []string) word {
	if len(dirs) != 1 {
		return unresolved()
	}
	if isGlob(dirs[0]) {
		return word{text: dirs[0], kind: matching}
	}
	return literal(dirs[0])
}

// assign sets a variable of the shell.
func (w *walker) assign(c *Command, node *syntax.Assign, in state) (name string, value word) {
	if node.Name == nil || node.Index != nil || node.Array != nil {
		c.doubt("it sets a variable in a way that is not checked")
		w.nested(node, in)
		return "", unresolved()
	}
	value = w.value(c, node.Value, in)
	if node.Append || node.Naked {
		value = unresolved()
	}
	return node.Name.Value, value
}

// checkVariable doubts a name that the shell itself reads, or that may already be exported to programs.
func (w *walker) checkVariable(c *Command, name string) {
	isLocal := name == strings.ToLower(name) && !w.table.Reserved.has(name)
	if !isLocal && !w.table.Scratch.has(name) && !w.table.Environment.has(name) {
		c.doubt("it sets %s, which may be an environment variable", brief(name))
	}
}

// checkEnvironment doubts a variable that is handed to a program. The program may be nil.
func (w *walker) checkEnvironment(c *Command, name string, value word, to *program) {
	isListed := func(list names) bool {
		return list.has(name) || (value.kind == exact && list.has(name+"="+value.text))
	}
	if !isListed(w.table.Environment) && (to == nil || !isListed(to.Env)) {
		c.doubt("it sets the environment variable %s", brief(name))
	}
}

func (w *walker) declare(c *Command, node *syntax.DeclClause, in state) state {
	c.Argv = []string{node.Variant.Value}
	if node.Variant.Value != "export" || len(node.Args) == 0 {
		c.doubt("it changes or prints the shell's variables")
	}
	out := in
	for _, argument := range node.Args {
		name, value := w.assign(c, argument, in)
		w.checkEnvironment(c, name, value, w.table.root.commands["export"])
		c.Argv = append(c.Argv, w.textOf(argument))
		out = out.with(name, value)
	}
	return out
}
