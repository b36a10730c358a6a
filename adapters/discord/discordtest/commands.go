package discordtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

const (
	commandID = "900000000000000005"
	lobbyID   = "900000000000000006" // where commands are given while the test has added no channel
)

// Command is a slash command that the app has registered.
type Command struct {
	Name, Description string
	Options           []CommandOption
}

// CommandOption is a subcommand, or an argument of one.
type CommandOption struct {
	Type                   OptionType
	Name, Description      string
	Required, Autocomplete bool
	MaxLength              int `json:"max_length"`
	Choices                []Choice
	Options                []CommandOption
}

// OptionType is what an option holds.
type OptionType int

// The types that the fake can fill in.
const (
	Subcommand   OptionType = 1
	StringOption OptionType = 3
)

// Commands returns the commands that are registered in the guild.
func (s *Server) Commands() []Command {
	defer s.lock.View()()
	return slices.Clone(s.commands)
}

// WaitCommands waits until the app has registered commands, and returns them.
func (s *Server) WaitCommands() (commands []Command) {
	s.t.Helper()
	registered := func() bool {
		commands = s.Commands()
		return len(commands) > 0
	}
	if !s.lock.Await(registered) {
		s.t.Fatal("discordtest: the app has registered no commands")
	}
	return commands
}

// Command gives a subcommand, in the first channel that was added unless [InChannel] names another. What
// Discord's client would not let the user send, because it does not match what is registered, is not
// delivered: the result's Err says why.
func (s *Server) Command(userID, subcommand string, values map[string]string, options ...Option) Ack {
	data, err := s.commandData(subcommand, values, "")
	if err != nil {
		return Ack{Err: err}
	}
	return s.interact(slashCommand, userID, data, nil, newDelivery(s.firstChannel(), options))
}

// Autocomplete returns what the app suggests for the focused option. A lack of an answer fails the test.
func (s *Server) Autocomplete(
	userID, subcommand string, values map[string]string, focused string, options ...Option,
) []Choice {
	s.t.Helper()
	typed := map[string]string{focused: ""}
	maps.Copy(typed, values)
	data, err := s.commandData(subcommand, typed, focused)
	if err != nil {
		s.misuse(err)
		return nil
	}
	ack := s.interact(autocomplete, userID, data, nil, newDelivery(s.firstChannel(), options))
	var answer struct{ Data suggestions }
	if err := cmp.Or(ack.Err, json.Unmarshal(ack.Body, &answer)); err != nil {
		s.t.Errorf("discordtest: no suggestions for %s: %v", focused, err)
	}
	return answer.Data.Choices
}

type suggestions struct{ Choices []Choice }

func (s *Server) firstChannel() string {
	defer s.lock.View()()
	for id, ch := range s.channels {
		if ch.position == 0 {
			return id
		}
	}
	return lobbyID
}

func (s *Server) commandData(subcommand string, values map[string]string, focused string) (object, error) {
	for _, command := range s.Commands() {
		if sub, found := findOption(command.Options, subcommand); found && sub.Type == Subcommand {
			arguments, err := sub.arguments(values, focused)
			given := object{"type": Subcommand, "name": subcommand, "options": arguments}
			data := object{
				"id": commandID, "type": 1, "name": command.Name, "guild_id": GuildID, "options": []object{given},
			}
			return data, err
		}
	}
	return nil, fmt.Errorf("no subcommand %q is registered", subcommand)
}

func (o CommandOption) arguments(values map[string]string, focused string) ([]object, error) {
	var i inspection
	for _, option := range o.Options {
		i.require(focused != "" || !option.Required || values[option.Name] != "",
			"%s requires the option %q", o.Name, option.Name)
	}
	arguments := []object{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		option, _ := findOption(o.Options, name)
		offered := slices.ContainsFunc(option.Choices, func(c Choice) bool { return c.Value == values[name] })
		i.require(option.Type == StringOption, "%s has no string option %q", o.Name, name)
		i.require(offered || len(option.Choices) == 0, "%q is no choice of %s", values[name], name)
		i.text(name, values[name], 0, cmp.Or(option.MaxLength, 6000))
		argument := object{"type": option.Type, "name": name, "value": values[name]}
		if name == focused {
			i.require(option.Autocomplete, "the option %q has no autocomplete", name)
			argument["focused"] = true
		}
		arguments = append(arguments, argument)
	}
	return arguments, i.err()
}

func findOption(options []CommandOption, name string) (_ CommandOption, found bool) {
	for _, option := range options {
		if option.Name == name {
			return option, true
		}
	}
	return CommandOption{}, false
}

func (s *Server) registerCommands(c call) reply {
	if c.PathValue("application") != ApplicationID || c.PathValue("guild") != GuildID {
		return missingAccess
	}
	var commands []Command
	if err := json.Unmarshal(c.body, &commands); err != nil {
		return invalidBody(err)
	}
	if err := checkCommands(commands); err != nil {
		return invalidBody(err)
	}
	s.commands = commands
	return s.listCommands(c)
}

func (s *Server) listCommands(c call) reply {
	if c.PathValue("application") != ApplicationID || c.PathValue("guild") != GuildID {
		return missingAccess
	}
	registered := []object{}
	for _, command := range s.commands {
		registered = append(registered, object{
			"id": commandID, "type": 1, "application_id": ApplicationID, "guild_id": GuildID,
			"name": command.Name, "description": command.Description,
		})
	}
	return ok(registered)
}
