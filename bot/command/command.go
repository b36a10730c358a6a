// Package command defines the one set of commands that every platform offers under /countersign.
package command

import (
	"slices"
	"strings"
	"unicode"
)

// Root is the name of the slash command.
const Root = "countersign"

// Name names a command.
type Name string

// The commands.
const (
	Override  Name = "override"
	Close     Name = "close"
	Pause     Name = "pause"
	Resume    Name = "resume"
	Revoke    Name = "revoke"
	Settle    Name = "settle"
	Mark      Name = "mark"
	Clear     Name = "clear"
	RejectAll Name = "reject-all"
	Away      Name = "away"
	Back      Name = "back"
	Pending   Name = "pending"
	Grants    Name = "grants"
	Show      Name = "show"
	Console   Name = "console"
	WhoAmI    Name = "whoami"
	Help      Name = "help"
)

// Param names an argument.
type Param string

// The arguments.
const (
	ID       Param = "id"
	Incident Param = "incident"
	Code     Param = "code"
	Comment  Param = "comment"
	Scope    Param = "scope"
	Outcome  Param = "outcome"
	As       Param = "as"
	Agent    Param = "agent"
	Action   Param = "action"
	Resource Param = "resource"
	Until    Param = "until"
	StandIn  Param = "stand-in"
)

// Placeholder stands for the argument in a command's form. It lists the values if they are fixed.
func (p Param) Placeholder() string {
	switch p {
	case Outcome:
		return "executed|failed"
	case As:
		return "reversed|incident"
	default:
		return strings.ToUpper(string(p))
	}
}

// Spec describes a command. Its summaries have at most 100 characters, and its required options come first.
type Spec struct {
	Name    Name
	Summary string
	Options []Option
	// Acts is set for a command that changes something, as opposed to one that only shows.
	Acts bool
}

// Option is an argument of a command. All are text.
type Option struct {
	Name     Param
	Summary  string
	Required bool
	// Suggested options have values that the gate can offer while someone types.
	Suggested bool
}

var (
	proposalOption = Option{ID, "The proposal's id, from the foot of its card", true, true}
	scopeOption    = Option{Scope, "An agent or an action; leave it out for everything", false, true}
)

var specs = []Spec{
	{Override, "Run a waiting proposal in an incident, without review. With no id, list the candidates", []Option{
		{ID, proposalOption.Summary, false, true},
		{Incident, "The incident's reference", false, false},
		{Code, "The reason code", false, true},
	}, false},
	{Close, "End the review of someone else's override, or a second look", []Option{
		proposalOption, {Comment, "What the review found", true, false},
	}, true},
	{Pause, "Deny new proposals and hold approved ones", []Option{scopeOption}, true},
	{Resume, "End a pause", []Option{scopeOption}, true},
	{Revoke, "Stop an approved proposal that has not run yet, or end a grant", []Option{
		{ID, "The id of the proposal or of the grant", true, true},
	}, true},
	{Settle, "Say what became of an action whose outcome is unknown", []Option{
		proposalOption, {Outcome, "executed or failed, as you found it at the target", true, true},
	}, true},
	{Mark, "Record that an action was reversed, or was part of an incident", []Option{
		proposalOption, {As, "reversed or incident", true, true},
	}, true},
	{Clear, "End the cool-down that follows a rejection", []Option{
		{Action, "The action's name", true, false}, {Resource, "The resource, as the card has it", true, false},
	}, true},
	{RejectAll, "Reject every waiting proposal of one agent that you could decide", []Option{
		{Agent, "The agent's name", true, true}, {Code, "The reason code", true, true},
	}, true},
	{Away, "Stop your pings for a while, and lend your seats to a stand-in", []Option{
		{Until, "When you are back: a duration such as 3d, or a date such as 2030-01-31", true, false},
		{StandIn, "Who decides in your place, from your groups' stand_ins", false, true},
	}, true},
	{Back, "End your time away, and take your seats back", nil, true},
	{Pending, "List what waits for your groups, and what is paused", nil, false},
	{Grants, "List the open grants of your groups, and their use", nil, false},
	{Show, "Show a proposal's card as it is now, and where it was sent", []Option{proposalOption}, false},
	{Console, "Get a link that signs you in to the console, once", nil, true},
	{WhoAmI, "Show who you are to Countersign, and what you may do", nil, false},
	{Help, "List the commands", nil, false},
}

// Specs returns every command, in the order in which they are listed.
func Specs() []Spec { return slices.Clone(specs) }

// Find returns the command of that name.
func Find(name Name) (Spec, bool) {
	i := slices.IndexFunc(specs, func(spec Spec) bool { return spec.Name == name })
	if i < 0 {
		return Spec{}, false
	}
	return specs[i], true
}

// Usage is the command's form, such as "/countersign pause [SCOPE]".
func (s Spec) Usage() string {
	var required, optional []string
	for _, option := range s.Options {
		word := option.Name.Placeholder()
		if option.Required {
			required = append(required, word)
		} else {
			optional = append(optional, word)
		}
	}
	if len(optional) > 0 {
		required = append(required, "["+strings.Join(optional, " ")+"]")
	}
	return Line(s.Name, required...)
}

// Line writes a command as it is typed.
func Line(name Name, args ...string) string {
	return strings.Join(append([]string{"/" + Root, string(name)}, args...), " ")
}

// Invocation is a command as someone gave it. It may be unknown or incomplete: the gate answers that too.
type Invocation struct {
	Name Name
	Args map[Param]string
	// Surplus is set if more was typed than the command takes.
	Surplus bool
}

// OnlyShows reports whether giving the command leaves no trace. An unknown one is answered with help.
func (i Invocation) OnlyShows() bool {
	spec, _ := Find(i.Name)
	return !spec.Acts && i.Name != Override // which prepares an override, and records its refusals
}

// Parse reads what was typed after /countersign, where the platform has no typed options. A comment or a
// resource takes the rest of the line.
func Parse(line string) Invocation {
	// A line that was copied from a reply can still have its backticks.
	if copied, wrapped := strings.CutPrefix(strings.TrimSpace(line), "`"); wrapped {
		line = strings.TrimSuffix(copied, "`")
	}
	name, rest := cutWord(line)
	if strings.EqualFold(name, "/"+Root) {
		name, rest = cutWord(rest)
	}
	invocation := Invocation{Name: Name(strings.ToLower(name)), Args: map[Param]string{}}
	if name == "" {
		invocation.Name = Help
	}
	spec, _ := Find(invocation.Name)
	for _, option := range spec.Options {
		if option.Name == Comment || option.Name == Resource {
			invocation.Args[option.Name] = rest
			rest = ""
		} else {
			invocation.Args[option.Name], rest = cutWord(rest)
		}
	}
	invocation.Surplus = rest != ""
	return invocation
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end], strings.TrimSpace(text[end:])
	}
	return text, ""
}
