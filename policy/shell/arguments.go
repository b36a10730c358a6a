package shell

import (
	"path"
	"slices"
	"strings"
)

// applyArguments gives each operand and each flag's value its role, now that all flags are known.
func (call *invocation) applyArguments() {
	roles := call.roles()
	for i, operand := range call.operands {
		if last := call.program.Last; i > 0 && i == len(call.operands)-1 && len(last) > 0 {
			call.apply(last[0], operand)
			continue
		}
		call.apply(roles.at(i), operand)
		if operand.many && i < len(roles)-1 { // its further words take the later roles
			call.apply(roles[len(roles)-1], operand)
		}
	}
	if call.searchesHere() && len(call.operands) < len(roles) {
		call.apply(roles[len(roles)-1], literal("."))
	}

	named := call.named
	for _, value := range call.values {
		if value.role.name == roleExec {
			call.invokeWrapped(substitute(value.words, "{}", call.namedWords()), call.in)
		} else {
			call.apply(value.role, value.words[0])
		}
		call.named = named
	}
}

// searchesHere reports whether the program works on its folder when it is given no path.
func (call *invocation) searchesHere() bool { return call.program.Here || call.variant.Recursive }

func (call *invocation) apply(role role, argument word) {
	switch role.name {
	case roleText, roleMessage, roleAnything:
	case roleRead, roleFilter, roleRevision, roleWrite, roleTouch, roleMove, roleInto, roleRemove:
		call.applyPath(role.name, argument)
	case roleSource:
		call.runSource(argument)
	case roleProgram:
		call.runScript(argument, call.rest)
	case roleArgument:
		call.passOn(argument)
	case roleCommand, roleEnvCommand, roleFedCommand, rolePackage:
		call.wrap(role.name, slices.Concat([]word{argument}, call.rest))
	case roleBash:
		if argument.kind != exact {
			call.doubt("the script %s cannot be resolved", argument)
			return
		}
		call.script(argument.text, state{dirs: call.in.dirs})
	default:
		isTaught := role.name == roleTask && argument.kind == exact && call.program.Tasks.has(argument.text)
		if !isTaught && !call.table.accepts(role, argument) {
			call.refuse(call.kindOf(role), argument)
		}
	}
}

// kindOf is how a message calls an argument.
func (call *invocation) kindOf(role role) string {
	switch {
	case role.name == roleTask:
		return "task"
	case role.name == roleSed, role.name == roleAwk, role.name == roleJQ:
		return "script"
	case len(call.program.commands) > 0 && len(call.roles()) == 0:
		return "subcommand"
	default:
		return "argument"
	}
}

func (call *invocation) applyPath(role roleName, argument word) {
	if role == roleRevision {
		argument = argument.after(strings.LastIndex(argument.text, ":") + 1)
	}
	if argument.is("-") && role == roleRead {
		return
	}
	paths := slices.DeleteFunc(call.resolve(call.Command, argument, call.in.dirs), isStream)
	if role == roleInto {
		paths = append(paths, call.inside(paths)...)
	} else if role != roleFilter && (call.program.Recursive || call.variant.Recursive) {
		paths = withAllBelow(paths)
	}
	call.named = append(call.named, paths...)

	reads := role == roleRead || role == roleFilter || role == roleRevision
	if reads || role == roleMove {
		call.Reads = append(call.Reads, paths...)
	}
	if reads && !call.variant.InPlace {
		return
	}
	call.raise(Write, "")
	call.wrote = true
	call.Writes = append(call.Writes, paths...)
	switch role {
	case roleTouch:
	case roleRemove:
		call.checkRemoval(argument, paths)
	default:
		call.fills = append(call.fills, paths...)
	}
	if role == roleInto && call.roles().at(0).name == roleMove {
		call.checkMove(paths)
	}
}

// checkMove treats a move out of the project as a removal.
func (call *invocation) checkMove(destinations []string) {
	project := []string{call.place.Project}
	if MayReach(call.Reads, project) && !StaysIn(destinations, project) {
		call.raise(Discard, "it moves files out of the project")
	}
}

// inside returns where the earlier operands end up, whether the destination is a folder or is to become one of them.
func (call *invocation) inside(destinations []string) (paths []string) {
	for _, destination := range destinations {
		for _, operand := range call.operands[:len(call.operands)-1] {
			paths = append(paths, path.Join(destination, path.Base(operand.text)))
		}
	}
	if call.program.Recursive || call.variant.Recursive {
		return withAllBelow(paths)
	}
	return paths
}

// checkRemoval lets one named file go, and anything in a temporary folder that is no part of the project.
func (call *invocation) checkRemoval(argument word, paths []string) {
	sweeps := argument.kind != exact || call.program.Recursive || call.variant.Recursive
	isScratch := len(paths) > 0 && !slices.ContainsFunc(paths, func(p string) bool { return !call.table.isScratch(p) })
	if sweeps && (!isScratch || MayReach(paths, []string{call.place.Project})) {
		call.raise(Discard, "")
	}
}

// runSource accepts code only if it is the project's own.
func (call *invocation) runSource(argument word) {
	file, _, _ := strings.Cut(argument.text, "::") // pytest's way to name a test
	argument.text = file
	paths := call.resolve(call.Command, argument, call.in.dirs)
	if argument.is("-") {
		call.doubt("it runs whatever it reads")
	}
	if strings.Contains(file, "@") || !StaysIn(paths, []string{call.place.Project}) {
		call.doubt("it runs %s, which is not in the project", brief(argument.String()))
	}
	call.Reads = append(call.Reads, paths...)
	call.runs = append(call.runs, paths...)
}

func (call *invocation) runScript(script word, arguments []word) {
	call.runSource(script)
	if len(path.Ext(script.text)) > 1 && call.table.lookUp(script.text) != nil { // the table describes this script
		call.invokeWrapped(slices.Concat([]word{literal(path.Base(script.text))}, arguments), call.in)
		return
	}
	if slices.ContainsFunc(wordsOfName(path.Base(script.text)), call.table.Alarming.has) {
		call.doubt("the name %s suggests more than building or testing", brief(path.Base(script.text)))
	}
	for _, argument := range arguments {
		call.passOn(argument)
	}
}

// passOn looks at an argument for the project's code, which may use it in any way.
func (call *invocation) passOn(argument word) {
	if flag, _, hasValue := strings.Cut(argument.text, "="); hasValue && strings.HasPrefix(flag, "-") {
		call.passOn(argument.after(len(flag) + 1))
		argument = literal(flag)
	}
	first, _, _ := strings.Cut(strings.TrimLeft(argument.text, " -"), " ")
	switch {
	case argument.kind == starting:
		call.doubt("%s cannot be resolved", argument)
	case call.table.Alarming.has(first):
		call.doubt("the argument %s suggests more than building or testing", first)
	case strings.HasPrefix(argument.text, ".") || strings.Contains(argument.text, "/"):
		paths := slices.DeleteFunc(call.resolve(call.Command, argument, call.in.dirs), isStream)
		call.Reads = append(call.Reads, paths...)
		call.Writes = append(call.Writes, paths...)
	}
}

// wrap follows the command that this one starts.
func (call *invocation) wrap(role roleName, words []word) {
	in := call.in
	switch role {
	case roleEnvCommand:
		words = call.withoutAssignments(words)
	case roleFedCommand:
		words = call.withInput(words)
		in.input = nil
	case rolePackage:
		if program := call.table.root.commands[words[0].text]; program == nil || !program.Packaged {
			call.doubt("it may download and run the package %s", brief(words[0].String()))
		}
	default:
	}
	output := call.invokeWrapped(words, in)
	if role != roleFedCommand {
		call.output = output
	}
}

func (call *invocation) withoutAssignments(words []word) []word {
	end := slices.IndexFunc(words, func(w word) bool { return w.many || !strings.Contains(w.text, "=") })
	if end < 0 {
		return nil
	}
	for _, assignment := range words[:end] {
		name, _, _ := strings.Cut(assignment.text, "=")
		call.checkEnvironment(call.Command, name, assignment.after(len(name)+1), call.table.lookUp(words[end].text))
	}
	return words[end:]
}

func (call *invocation) withInput(words []word) []word {
	input := call.in.input
	if input == nil {
		input = []word{{kind: starting, many: true, source: "what it reads from a pipe"}}
	}
	if call.placeholder != "" {
		return substitute(words, call.placeholder, input)
	}
	return slices.Concat(words, input)
}
