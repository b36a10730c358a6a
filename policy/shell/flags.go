package shell

import (
	"slices"
	"strings"
)

// flagValue is the value of a flag, with the part that it plays.
type flagValue struct {
	role  role
	words []word
}

// parse sorts the arguments into subcommands, flags and operands.
func (call *invocation) parse(arguments []word) {
	flagsEnded := false
	for len(arguments) > 0 {
		next := arguments[0]
		arguments = arguments[1:]
		role := call.roles().at(len(call.operands))
		_, isListed := call.program.flag(next.text)
		looksLikeFlag := isListed || (strings.HasPrefix(next.text, "-") && !next.is("-"))
		switch {
		case role.name == roleAnything:
			call.operands = append(call.operands, next)
			return
		case flagsEnded:
		case next.mayHideFlags():
			call.doubt("%s cannot be resolved, and could be a flag", next)
		case len(call.operands) == 0 && next.kind == exact && call.program.commands[next.text] != nil:
			call.descend(next.text)
			continue
		case next.is("--"):
			call.vary(next.text)
			flagsEnded = true
			continue
		case looksLikeFlag:
			arguments = call.parseFlag(next, arguments)
			continue
		}
		call.operands = append(call.operands, next)
		if role.takesTheRest() {
			call.rest = arguments
			return
		}
	}
}

func (call *invocation) descend(subcommand string) {
	call.name += " " + subcommand
	call.program = call.program.commands[subcommand]
	call.variant = variant{}
}

func (call *invocation) roles() roles {
	if call.variant.Args != nil {
		return call.variant.Args
	}
	return call.program.Args
}

// parseFlag takes one word of flags, and the value that may follow it. It returns the words that are left.
func (call *invocation) parseFlag(flag word, following []word) []word {
	name, _, hasValue := strings.Cut(flag.text, "=")
	role, isListed := call.program.flag(name)
	switch {
	case flag.kind != exact && !hasValue && (flag.many || len(name) <= 2):
		call.refuse("flag", flag)
	case isListed && hasValue && (len(name) > 2 || role.name == ""):
		call.vary(name)
		call.takeValue(role, flag.after(len(name)+1))
	case isListed && !hasValue && flag.kind == exact:
		call.vary(name)
		return call.takeFollowing(role, following)
	case flag.kind == exact && isDigits(name[1:]) && call.program.Flags.has("-#"):
	case !strings.HasPrefix(name, "--"):
		return call.parseLetters(flag, following)
	case !call.program.takesAnyFlag(name) || (flag.kind != exact && !hasValue):
		call.refuse("flag", literal(name))
	}
	return following
}

// parseLetters takes a word such as -rn or -A5.
func (call *invocation) parseLetters(flag word, following []word) []word {
	for i := 1; i < len(flag.text); i++ {
		name := "-" + flag.text[i:i+1]
		role, isListed := call.program.flag(name)
		if !isListed && !call.program.takesAnyFlag(name) {
			call.refuse("flag", flag)
			return following
		}
		call.vary(name)
		switch {
		case role.name == "":
		case i+1 == len(flag.text) && flag.kind == exact:
			return call.takeFollowing(role, following)
		default:
			call.takeValue(role, flag.after(i+1))
			return following
		}
	}
	if flag.kind != exact {
		call.refuse("flag", flag)
	}
	return following
}

// takeFollowing takes a flag's value from the words after it, if it has one.
func (call *invocation) takeFollowing(role role, following []word) []word {
	if role.name == "" || len(following) == 0 {
		return following
	}
	value := following[0]
	switch {
	case role.name == roleSuffix && !value.is(""): // only BSD's sed takes it as a word of its own, and then empty
		return following
	case role.name == roleExec:
		end := slices.IndexFunc(following, func(w word) bool { return w.is(";") || w.is("+") })
		if end < 1 || (following[end].is("+") && !following[end-1].is("{}")) {
			call.doubt("it is not clear where the command of -exec ends")
			return nil
		}
		call.values = append(call.values, flagValue{role, following[:end]})
		return following[end+1:]
	case role.name == rolePair:
		if len(following) < 2 || value.many || following[1].many {
			call.refuse("argument", value)
			return nil
		}
		return following[2:]
	case value.many: // the words after its first are operands
		call.takeValue(role, value)
		return following
	case strings.HasPrefix(value.text, "-") && !value.is("-") && !isOffset(value.text) && !role.takesDash():
		return following // if the flag takes no value in some version, this one counts
	}
	call.takeValue(role, value)
	return following[1:]
}

// isOffset accepts such values as -1 and -10M.
func isOffset(text string) bool { return isDigits(strings.TrimRight(text[1:], "kcMG")) }

func (call *invocation) takeValue(role role, value word) {
	switch role.name {
	case "":
	case roleDir:
		call.in.dirs = call.resolve(call.Command, value, call.in.dirs)
	case rolePlaceholder:
		call.placeholder = value.text
		if value.kind != exact || value.text == "" {
			call.refuse("argument", value)
		}
	default:
		call.values = append(call.values, flagValue{role, []word{value}})
	}
}

// vary applies what the entry's `with` says of a flag.
func (call *invocation) vary(flag string) {
	change := call.program.With[flag]
	v := &call.variant
	if change.Effect.rank() > v.Effect.rank() {
		v.Effect = change.Effect
		v.Why = change.Why
	}
	if change.Args != nil {
		v.Args = change.Args
	}
	if change.Prints != "" && v.Prints != printsAnything {
		v.Prints = change.Prints
	}
	v.Recursive = v.Recursive || change.Recursive
	v.InPlace = v.InPlace || change.InPlace
}
