package shell

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// roleName says what a program does with an operand, or with a flag's value.
type roleName string

const (
	roleText     roleName = "text"     // nothing that matters
	roleMessage  roleName = "message"  // the same, and it may start with a dash
	roleAnything roleName = "anything" // the same for all that follows, flags included
	roleSuffix   roleName = "suffix"   // an optional value, attached to its flag
	rolePair     roleName = "pair"     // two words of text after a flag
	roleChoice   roleName = "choice"   // written as a regular expression in brackets

	roleRead     roleName = "read"
	roleFilter   roleName = "filter"   // a glob of the names of files to read
	roleRevision roleName = "revision" // git's commit, path or commit:path
	roleWrite    roleName = "write"
	roleTouch    roleName = "touch" // a write that puts no content of the command's own there
	roleMove     roleName = "move"
	roleInto     roleName = "into" // the file or folder that gets the other operands
	roleRemove   roleName = "remove"
	roleDir      roleName = "dir" // the folder to work in

	roleSource   roleName = "source"   // code in the project
	roleProgram  roleName = "program"  // the same, followed by its own arguments
	roleArgument roleName = "argument" // for the project's code
	roleTask     roleName = "task"

	roleCommand     roleName = "command" // it and all that follows
	roleEnvCommand  roleName = "env-command"
	roleFedCommand  roleName = "xargs-command"
	rolePackage     roleName = "package" // a command whose program may be downloaded first
	roleExec        roleName = "exec"    // the command of find -exec
	rolePlaceholder roleName = "placeholder"
	roleBash        roleName = "bash"

	roleSed    roleName = "sed"
	roleAwk    roleName = "awk"
	roleJQ     roleName = "jq"
	roleRef    roleName = "ref"    // the name of a commit, branch or remote, and no address
	roleBranch roleName = "branch" // the same, where it could be taken for a file
)

var roleNames = []roleName{
	roleText, roleMessage, roleAnything, roleSuffix, rolePair,
	roleRead, roleFilter, roleRevision, roleWrite, roleTouch, roleMove, roleInto, roleRemove, roleDir,
	roleSource, roleProgram, roleArgument, roleTask,
	roleCommand, roleEnvCommand, roleFedCommand, rolePackage, roleExec, rolePlaceholder, roleBash,
	roleSed, roleAwk, roleJQ, roleRef, roleBranch,
}

// role is zero for a flag that takes no value, and for an operand that is not provided for.
type role struct {
	name    roleName
	choices *regexp.Regexp
	repeats bool
}

func parseRole(at yamlfile.Place, text string) role {
	text, repeats := strings.CutSuffix(text, "...")
	if strings.HasPrefix(text, "(") {
		choices, err := regexp.Compile("^(?:" + text + ")$")
		if err != nil {
			at.Faultf("%v", err)
		}
		return role{roleChoice, choices, repeats}
	}
	if !slices.Contains(roleNames, roleName(text)) {
		at.Faultf("%s", yamlfile.Unknown("role", roleName(text), roleNames))
	}
	return role{name: roleName(text), repeats: repeats}
}

func (r role) takesTheRest() bool {
	return slices.Contains([]roleName{roleProgram, roleCommand, roleEnvCommand, roleFedCommand, rolePackage}, r.name)
}

// takesDash reports whether a flag's value can be told from another flag, though it starts with a dash.
func (r role) takesDash() bool { return r.name == roleMessage || r.name == roleChoice }

// roles has one for each operand. It is written as words, such as `text read...`.
type roles []role

// DecodeYAML implements [yamlfile.Decoder].
func (list *roles) DecodeYAML(at yamlfile.Place) {
	text, _ := at.Text()
	*list = roles{}
	for field := range strings.FieldsSeq(text) {
		*list = append(*list, parseRole(at, field))
	}
}

func (list roles) at(position int) role {
	switch {
	case position < len(list):
		return list[position]
	case len(list) > 0 && list[len(list)-1].repeats:
		return list[len(list)-1]
	default:
		return role{}
	}
}

// flags gives the role of each flag's value. It is written as words, such as `-v -n= -o=write`.
type flags map[string]role

// DecodeYAML implements [yamlfile.Decoder].
func (f *flags) DecodeYAML(at yamlfile.Place) {
	text, _ := at.Text()
	*f = flags{}
	for field := range strings.FieldsSeq(text) {
		switch name, value, takesValue := strings.Cut(field, "="); {
		case name == "" || unicode.IsLetter(rune(name[0])):
			at.Faultf("%q is not a flag such as -v or --limit=", field)
		case !takesValue:
			(*f)[name] = role{}
		case value == "":
			(*f)[name] = role{name: roleText}
		default:
			(*f)[name] = parseRole(at, value)
		}
	}
}

func (f flags) has(name string) bool {
	_, found := f[name]
	return found
}
