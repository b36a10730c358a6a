package slacktest

import (
	"cmp"
	"encoding/json"
	"errors"
	"time"
)

const (
	triggerLife  = 3 * time.Second
	maxViewBytes = 250_000
)

// trigger is a trigger_id, which lets the app open one modal.
type trigger struct {
	userID   string
	issued   time.Time
	used     bool
	repeated bool // delivered twice, so that the app cannot help using it twice
}

// Modal is a copy of a modal as one user saw it.
type Modal struct {
	Title  string
	Submit string // the button's label; empty if there is none
	Text   string // all that can be read in its body
	Fields []Field

	id     string
	userID string
	token  string // private_metadata
	raw    json.RawMessage
}

// Field is an input of a modal.
type Field struct {
	Name      string // its block_id
	Label     string
	Optional  bool
	Choices   []Choice // nil for text
	MaxLength int
	Initial   string // the text, or the chosen value, that it starts with
	Hint      string
	OneLine   bool

	actionID string
}

// Choice is an option of a field.
type Choice struct{ Value, Label string }

// Modal returns the modal that the user has open.
func (s *Server) Modal(userID string) (_ Modal, open bool) {
	defer s.lock.View()()
	modal, open := s.modals[userID]
	return modal, open
}

// WaitModal waits until the user has a modal open. A press closes the one that they had before.
func (s *Server) WaitModal(userID string) Modal {
	s.t.Helper()
	var modal Modal
	opened := func() (open bool) {
		modal, open = s.Modal(userID)
		return open
	}
	if !s.lock.Await(opened) {
		replies := describe(s.PrivateReplies(userID))
		s.t.Fatalf("slacktest: no modal opened for %s. Their private replies: %s", userID, replies)
	}
	return modal
}

// The methods below need the lock.

func (s *Server) newTrigger(userID string, repeated bool) string {
	id := s.newID("trigger.")
	s.triggers[id] = &trigger{userID: userID, issued: s.clock.Now(), repeated: repeated}
	return id
}

func (s *Server) openView(p params) (object, *refusal) {
	t, known := s.triggers[p["trigger_id"]]
	switch {
	case !known:
		return nil, violation("invalid_trigger_id", "no such trigger")
	case t.used && t.repeated:
		return nil, refuse("exchanged_trigger_id")
	case t.used:
		return nil, violation("exchanged_trigger_id", "a trigger works once")
	case s.clock.Since(t.issued) > triggerLife:
		return nil, violation("expired_trigger_id", "a trigger lasts %s", triggerLife)
	}
	modal, refused := s.show(t.userID, s.newID("V"), json.RawMessage(p["view"]))
	if refused != nil {
		return nil, refused
	}
	t.used = true
	return object{"view": modal.wire()}, nil
}

// show puts the view before the user, if it is valid.
func (s *Server) show(userID, viewID string, raw json.RawMessage) (Modal, *refusal) {
	v, refused := parseView(raw, view.checkModal)
	if refused != nil {
		return Modal{}, refused
	}

	read := readBlocks(v.Blocks)
	modal := Modal{
		Title: v.Title.Text.literal, Text: read.text(), Fields: v.fields(),
		id: viewID, userID: userID, token: v.PrivateMetadata, raw: raw,
	}
	if v.Submit != nil {
		modal.Submit = v.Submit.Text.literal
	}
	s.modals[userID] = modal
	return modal, nil
}

// wire is the view as Slack hands it back.
func (m Modal) wire() object {
	wire := object{}
	_ = json.Unmarshal(m.raw, &wire) // show has read it before
	wire["id"], wire["hash"], wire["app_id"], wire["bot_id"] = m.id, m.id+".hash", AppID, BotID
	return wire
}

type view struct {
	Type            string `json:"type"`
	Title           *node  `json:"title"`
	Submit          *node  `json:"submit"`
	Close           *node  `json:"close"`
	Blocks          []node `json:"blocks"`
	CallbackID      string `json:"callback_id"`
	PrivateMetadata string `json:"private_metadata"`
}

// parseView holds a view to the limits of every view, and then to those of its kind.
func parseView(raw json.RawMessage, checkKind func(view) error) (view, *refusal) {
	if len(raw) > maxViewBytes {
		return view{}, violation("view_too_large", "the view takes %d bytes", len(raw))
	}
	var v view
	err := json.Unmarshal(raw, &v)
	if err == nil {
		err = checkBlocks(v.Blocks, 100)
	}
	if err == nil {
		err = checkKind(v)
	}
	if err != nil {
		return view{}, violation("invalid_arguments", "%v", err)
	}
	return v, nil
}

func (v view) checkModal() error {
	switch {
	case v.Type != "modal":
		return errors.New("the view must be a modal")
	case v.Submit == nil && len(v.fields()) > 0:
		return errors.New("a view with inputs needs submit")
	}
	return errors.Join(
		checkPlain("title", v.Title, 24),
		checkOptional("submit", v.Submit, 24),
		checkOptional("close", v.Close, 24),
		checkLength("callback_id", v.CallbackID, 255),
		checkLength("private_metadata", v.PrivateMetadata, 3000),
	)
}

func (v view) fields() []Field {
	var fields []Field
	for _, block := range v.Blocks {
		if block.Type != "input" {
			continue
		}
		field := Field{
			Name: block.BlockID, Label: block.Label.Text.literal, Optional: block.Optional,
			MaxLength: block.Element.MaxLength, actionID: cmp.Or(block.Element.ActionID, "auto"),
			Initial: block.Element.InitialValue,
			OneLine: block.Element.Type == "plain_text_input" && !block.Element.Multiline,
		}
		if chosen := block.Element.InitialOption; chosen != nil {
			field.Initial = chosen.Value
		}
		if block.Hint != nil {
			field.Hint = block.Hint.Text.literal
		}
		for _, option := range block.Element.Options {
			field.Choices = append(field.Choices, Choice{Value: option.Value, Label: option.Text.object.Text.literal})
		}
		fields = append(fields, field)
	}
	return fields
}
