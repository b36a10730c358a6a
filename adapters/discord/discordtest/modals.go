package discordtest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Modal is a copy of a modal as one user saw it.
type Modal struct {
	Title  string
	Text   string // all that can be read in its body
	Fields []Field

	body   modalBody
	opener *interaction
}

// Field is an input of a modal.
type Field struct {
	Name      string // its custom_id
	Label     string
	Optional  bool
	Choices   []Choice // nil for text
	MaxLength int
	Initial   string // the text, or the chosen value, that it starts with
	Hint      string
	OneLine   bool
}

// Choice is an option of a field or of a command.
type Choice struct {
	Value string
	Label string `json:"name"`
}

// Submission is what came of submitting a modal.
type Submission struct {
	Ack
	Closed bool // the modal went away, as it does after any answer
}

// Modal returns the modal that the user has open.
func (s *Server) Modal(userID string) (_ Modal, open bool) {
	defer s.lock.View()()
	modal, open := s.modals[userID]
	return modal, open
}

// WaitModal waits until the user has a modal open. A press or a command closes the one that they had before.
func (s *Server) WaitModal(userID string) (modal Modal) {
	s.t.Helper()
	opened := func() (open bool) {
		modal, open = s.Modal(userID)
		return open
	}
	if !s.lock.Await(opened) {
		s.t.Fatalf("discordtest: %s has no modal open", userID)
	}
	return modal
}

// Submit fills in a copy of a modal, by custom_id, and submits it. The other fields keep their initial values.
// It sends what it is given without the checks of Discord's own client, so that a test can reach the app's.
func (s *Server) Submit(modal Modal, values map[string]string, options ...Option) Submission {
	s.t.Helper()
	for name := range values {
		if !slices.ContainsFunc(modal.Fields, func(f Field) bool { return f.Name == name }) {
			return Submission{Ack: s.misuse(fmt.Errorf("the modal %q has no field %q", modal.Title, name))}
		}
	}
	entered := map[string]string{}
	for _, field := range modal.Fields {
		entered[field.Name] = field.Initial
	}
	maps.Copy(entered, values)
	how := s.deliveryIn(modal.opener.channel, options)
	data := object{"custom_id": how.valueOr(modal.body.CustomID), "components": modal.body.filledIn(entered)}
	ack := s.interact(modalSubmit, modal.opener.user, data, modal.opener.message, how)
	return Submission{Ack: ack, Closed: ack.Err == nil}
}

// input returns the input that a modal's component wraps, if it wraps one.
func (c component) input() (input component, label string, isInput bool) {
	switch {
	case c.Type == labelled && c.Component != nil:
		return *c.Component, c.Label, true
	case c.Type == actionRow && len(c.Components) == 1 && c.Components[0].Type == textInput:
		return c.Components[0], c.Components[0].Label, true
	default:
		return component{}, "", false
	}
}

// filledIn mirrors the modal's layout, as a submission does.
func (m modalBody) filledIn(values map[string]string) []object {
	var layout []object
	for n, c := range m.Components {
		outer := object{"type": c.Type, "id": 2*n + 1}
		layout = append(layout, outer)
		input, _, isInput := c.input()
		if !isInput {
			continue
		}
		inner := object{"type": input.Type, "id": 2*n + 2, "custom_id": input.CustomID}
		switch value := values[input.CustomID]; {
		case input.Type == textInput:
			inner["value"] = value
		case value == "":
			inner["values"] = []string{}
		default:
			inner["values"] = []string{value}
		}
		if c.Type == labelled {
			outer["component"] = inner
		} else {
			outer["components"] = []object{inner}
		}
	}
	return layout
}

func (s *Server) openModal(in *interaction, data []byte) reply {
	var body modalBody
	if err := json.Unmarshal(data, &body); err != nil {
		return invalidBody(err)
	}
	if err := checkModal(body); err != nil {
		return invalidBody(err)
	}
	modal := Modal{Title: body.Title, body: body, opener: in}
	var seen reading
	for _, c := range body.Components {
		input, label, isInput := c.input()
		if !isInput {
			seen.read(c.Content)
			continue
		}
		seen.parts = append(seen.parts, label, c.Description)
		field := Field{
			Name: input.CustomID, Label: label, MaxLength: input.MaxLength,
			Optional: input.Required != nil && !*input.Required,
			Initial:  input.Value, Hint: c.Description, OneLine: input.Style == shortInput,
		}
		for _, option := range input.Options {
			field.Choices = append(field.Choices, Choice{Value: option.Value, Label: option.Label})
			if option.Default {
				field.Initial = option.Value
			}
		}
		modal.Fields = append(modal.Fields, field)
	}
	modal.Text = seen.text()
	s.modals[in.user] = modal
	return reply{}
}
