package discordtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

const directChannelID = "900000000000000007"

type interactionType int

const (
	ping           interactionType = 1
	slashCommand   interactionType = 2
	componentPress interactionType = 3
	autocomplete   interactionType = 4
	modalSubmit    interactionType = 5
)

// interaction is one that was delivered, and what the app has done about it.
type interaction struct {
	kind                           interactionType
	id, application, user, channel string
	message                        json.RawMessage // as the user saw it, if they began with a press
	source                         *storedMessage  // that message as it is now
	issued                         time.Time       // by the given clock
	deadline                       time.Time       // in real time
	overHTTP                       bool
	// excused is set once the fake has given the app cause to answer late, twice or never.
	excused bool

	answer   []byte // the callback; nil until there is one
	original *storedMessage
}

// Press presses the button with that label on a copy of a message or private reply, and returns once the
// app has answered or failed to. A press on a label that the copy lacks, or has disabled, fails the test.
func (s *Server) Press(userID string, m Message, label string, options ...Option) Ack {
	s.t.Helper()
	at := slices.IndexFunc(m.buttons, func(b component) bool { return b.Label == label && !b.Disabled && b.URL == "" })
	if at < 0 {
		return s.misuse(fmt.Errorf("no button %q can be pressed among %q", label, m.Buttons))
	}
	how := s.deliveryIn(m.Channel, options)
	data := object{"component_type": button, "custom_id": how.valueOr(m.buttons[at].CustomID)}
	return s.interact(componentPress, userID, data, m.Raw, how)
}

// Deliver sends an interaction as it is. The app may ignore it.
func (s *Server) Deliver(payload []byte, options ...Option) Ack {
	how := newDelivery("", options)
	how.ignorable = true
	return s.deliver(payload, how)
}

// misuse fails the test for asking what no user could do.
func (s *Server) misuse(err error) Ack {
	s.t.Helper()
	s.t.Errorf("discordtest: %v", err)
	return Ack{Err: err}
}

func (s *Server) interact(kind interactionType, userID string, data object, message json.RawMessage, how delivery) Ack {
	done := s.lock.Edit()
	delete(s.modals, userID)
	payload := s.envelope(kind, userID, how)
	done()

	payload["data"] = data
	if message != nil {
		payload["message"] = message
	}
	return s.deliver(encode(payload), how)
}

func (s *Server) envelope(kind interactionType, userID string, how delivery) object {
	id := s.newID().String()
	if how.delay > 0 {
		id = snowflakeAt(s.clock.Now().Add(-how.delay)).String()
	}
	payload := object{
		"id": id, "token": "interaction-token-" + id, "type": kind, "version": 1, "locale": "en-US",
		"application_id": how.application, "app_permissions": botPermissions.decimal(), "channel_id": how.channel,
	}
	if how.guild == "" {
		payload["context"], payload["user"] = 1, s.userObject(userID)
		payload["authorizing_integration_owners"] = object{"0": "0"}
		return payload
	}
	member := s.memberObject(userID)
	member["permissions"] = botPermissions.decimal()
	payload["context"], payload["guild_id"], payload["member"] = 0, how.guild, member
	payload["authorizing_integration_owners"] = object{"0": how.guild}
	return payload
}

// issue registers an interaction, and starts the expiry of it and its token. It needs the lock.
func (s *Server) issue(payload []byte, how delivery) *interaction {
	type identified struct{ ID string }
	var sent struct {
		ID, Token   string
		Type        interactionType
		Application string `json:"application_id"`
		Channel     string `json:"channel_id"`
		User        identified
		Member      struct{ User identified }
		Message     json.RawMessage
	}
	var message identified
	// A test may deliver nonsense, and then nothing can answer it.
	_ = json.Unmarshal(payload, &sent)
	_ = json.Unmarshal(sent.Message, &message)

	in := &interaction{
		kind: sent.Type, id: sent.ID, application: sent.Application, channel: sent.Channel,
		user: cmp.Or(sent.Member.User.ID, sent.User.ID), message: sent.Message, source: s.findMessage(message.ID),
		issued: s.clock.Now(), deadline: time.Now().Add(callbackDeadline),
		overHTTP: s.endpointURL != "", excused: how.ignorable,
	}
	s.interactions[sent.Token] = in
	return in
}
