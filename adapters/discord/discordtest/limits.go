package discordtest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
)

// inspection gathers the ways in which one body exceeds Discord's documented limits.
type inspection struct {
	problems  []error
	customIDs []string
}

func (i *inspection) require(holds bool, format string, args ...any) {
	if !holds {
		i.problems = append(i.problems, fmt.Errorf(format, args...))
	}
}

func (i *inspection) count(what string, n, least, most int) {
	i.require(least <= n && n <= most, "%s: %d, want %d to %d", what, n, least, most)
}

// text checks a length in UTF-16 units, the strictest reading of Discord's "characters", and returns it.
func (i *inspection) text(what, text string, least, most int) int {
	units := len(utf16.Encode([]rune(text)))
	i.count("length of "+what, units, least, most)
	return units
}

func (i *inspection) err() error { return errors.Join(i.problems...) }

func checkMessage(m messageBody) error {
	var i inspection
	i.require(m.Flags&flagComponentsV2 == 0, "the fake does not model Components V2")
	i.text("content", m.Content, 0, 2000)
	i.count("embeds", len(m.Embeds), 0, 10)
	total := 0
	for _, e := range m.Embeds {
		total += i.embed(e)
	}
	i.count("length of all embeds", total, 0, 6000)
	i.count("rows", len(m.Components), 0, 5)
	for _, row := range m.Components {
		i.messageRow(row)
	}
	if allowed := m.AllowedMentions; allowed != nil {
		for kind, ids := range map[string][]string{"users": allowed.Users, "roles": allowed.Roles} {
			i.count("allowed "+kind, len(ids), 0, 100)
			i.require(len(ids) == 0 || !slices.Contains(allowed.Parse, kind),
				"allowed_mentions both parses and lists %s", kind)
		}
	}
	return i.err()
}

func (i *inspection) embed(e embed) (length int) {
	length = i.text("embed title", e.Title, 0, 256) + i.text("embed description", e.Description, 0, 4096) +
		i.text("embed footer", e.Footer.Text, 0, 2048) + i.text("embed author", e.Author.Name, 0, 256)
	i.count("embed fields", len(e.Fields), 0, 25)
	for _, field := range e.Fields {
		length += i.text("field name", field.Name, 0, 256) + i.text("field value", field.Value, 0, 1024)
	}
	i.require(length > 0, "an embed is empty")
	return length
}

func (i *inspection) messageRow(row component) {
	i.require(row.Type == actionRow, "a message's component has type %d, want a row", row.Type)
	i.count("components in a row", len(row.Components), 1, 5)
	for _, c := range row.Components {
		switch c.Type {
		case button:
			i.text("button label", c.Label, 1, 80)
			i.text("button URL", c.URL, 0, 512)
			if c.URL == "" {
				i.customID(c.CustomID)
			}
			i.require(c.URL == "" || c.CustomID == "", "a link button has a custom_id")
		case stringSelect:
			i.count("components in a row with a select", len(row.Components), 1, 1)
			i.selectMenu(c)
		default:
			i.require(false, "a message's row holds a component of type %d", c.Type)
		}
	}
}

func (i *inspection) customID(id string) {
	i.text("custom_id", id, 1, 100)
	i.require(!slices.Contains(i.customIDs, id), "the custom_id %q is used twice", id)
	i.customIDs = append(i.customIDs, id)
}

func (i *inspection) selectMenu(c component) {
	i.customID(c.CustomID)
	i.text("select placeholder", c.Placeholder, 0, 150)
	i.count("select options", len(c.Options), 1, 25)
	for _, option := range c.Options {
		i.text("option label", option.Label, 1, 100)
		i.text("option value", option.Value, 1, 100)
		i.text("option description", option.Description, 0, 100)
	}
}

func checkModal(m modalBody) error {
	var i inspection
	i.text("modal custom_id", m.CustomID, 1, 100)
	i.text("modal title", m.Title, 1, 45)
	i.count("modal components", len(m.Components), 1, 5)
	for _, c := range m.Components {
		switch input, label, isInput := c.input(); {
		case isInput:
			i.text("input label", label, 1, 45)
			i.text("label description", c.Description, 0, 100)
			i.require(c.Type != labelled || input.Label == "", "an input inside a label has a label of its own")
			i.input(input)
		case c.Type == textDisplay:
			i.text("text display", c.Content, 1, 4000)
		default:
			i.require(false,
				"a modal takes labels, text displays and rows of one text input, not this component of type %d", c.Type)
		}
	}
	return i.err()
}

func (i *inspection) input(c component) {
	if c.Type == stringSelect {
		i.selectMenu(c)
		return
	}
	i.require(c.Type == textInput, "a label holds a component of type %d", c.Type)
	i.customID(c.CustomID)
	i.text("input value", c.Value, 0, cmp.Or(c.MaxLength, 4000))
	i.require(c.Style != shortInput || !strings.Contains(c.Value, "\n"), "a short input starts with several lines")
	i.text("input placeholder", c.Placeholder, 0, 100)
	i.count("input max_length", c.MaxLength, 0, 4000)
}

func checkChoices(choices []Choice) error {
	var i inspection
	i.require(choices != nil, "choices are required, even if there are none")
	i.choices(choices)
	return i.err()
}

func (i *inspection) choices(choices []Choice) (length int) {
	i.count("choices", len(choices), 0, 25)
	for _, choice := range choices {
		length += i.text("choice name", choice.Label, 1, 100) + i.text("choice value", choice.Value, 0, 100)
	}
	return length
}

var commandName = regexp.MustCompile(`^[-_\p{L}\p{N}]{1,32}$`)

func checkCommands(commands []Command) error {
	var i inspection
	for n, c := range commands {
		repeated := slices.ContainsFunc(commands[:n], func(other Command) bool { return other.Name == c.Name })
		i.require(!repeated, "the command %q is given twice", c.Name)
		i.count("length of the command "+c.Name, i.naming(c.Name, c.Description)+i.options(c.Options), 0, 8000)
	}
	return i.err()
}

func (i *inspection) naming(name, description string) (length int) {
	isLowercaseWord := commandName.MatchString(name) && name == strings.ToLower(name)
	i.require(isLowercaseWord, "the name %q is not a lowercase word", name)
	return i.text("name", name, 1, 32) + i.text("description of "+name, description, 1, 100)
}

func (i *inspection) options(options []CommandOption) (length int) {
	i.count("options", len(options), 0, 25)
	for n, o := range options {
		_, repeated := findOption(options[:n], o.Name)
		i.require(!repeated, "the option %q is given twice", o.Name)
		inOrder := n == 0 || !o.Required || options[n-1].Required
		i.require(inOrder, "the required option %q follows an optional one", o.Name)
		i.require(!o.Autocomplete || len(o.Choices) == 0, "the option %q has both autocomplete and choices", o.Name)
		sameKind := (o.Type == Subcommand) == (options[0].Type == Subcommand)
		i.require(sameKind, "%q mixes subcommands with other options", o.Name)
		i.count("max_length of "+o.Name, o.MaxLength, 0, 6000)
		length += i.naming(o.Name, o.Description) + i.choices(o.Choices) + i.options(o.Options)
	}
	return length
}
