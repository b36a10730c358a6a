package discordtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"
)

const (
	callbackDeadline = 3 * time.Second
	tokenLife        = 15 * time.Minute
)

type callbackType int

const (
	pong          callbackType = 1
	sendMessage   callbackType = 4
	deferMessage  callbackType = 5
	deferUpdate   callbackType = 6
	updateMessage callbackType = 7
	suggest       callbackType = 8
	showModal     callbackType = 9
)

var legalCallbacks = map[interactionType][]callbackType{
	ping:           {pong},
	slashCommand:   {sendMessage, deferMessage, showModal},
	componentPress: {sendMessage, deferMessage, deferUpdate, updateMessage, showModal},
	autocomplete:   {suggest},
	modalSubmit:    {sendMessage, deferMessage, deferUpdate, updateMessage},
}

func (in *interaction) allows(t callbackType) bool {
	needsMessage := t == deferUpdate || t == updateMessage
	return slices.Contains(legalCallbacks[in.kind], t) && (!needsMessage || in.message != nil)
}

// newMessage is for the user alone if the body that creates it says so.
func (in *interaction) newMessage(sent []byte) *storedMessage {
	m := &storedMessage{channel: in.channel, byInteraction: true}
	var body struct{ Flags int }
	if json.Unmarshal(sent, &body) == nil && body.Flags&flagEphemeral != 0 {
		m.viewer = in.user
	}
	return m
}

// awaitInlineAnswer keeps a follow-up from overtaking an answer that is still on its way in an HTTP response.
func (s *Server) awaitInlineAnswer(token string) {
	s.lock.AwaitFor(callbackDeadline, func() bool {
		defer s.lock.View()()
		in := s.interactions[token]
		return in == nil || !in.overHTTP || in.answer != nil
	})
}

// The methods below need the lock.

func (s *Server) callback(c call) reply {
	in := s.interactions[c.PathValue("token")]
	if in == nil || in.id != c.PathValue("id") {
		return unknownInteraction.blame("no interaction has that id and token")
	}
	return s.answer(in, c.body)
}

func (s *Server) answer(in *interaction, body []byte) reply {
	switch {
	case in.answer != nil && in.excused:
		return alreadyAnswered
	case in.answer != nil:
		return alreadyAnswered.blame("an interaction takes one callback")
	case time.Now().After(in.deadline):
		return unknownInteraction // its delivery has recorded the violation
	}
	var callback struct {
		Type callbackType
		Data json.RawMessage
	}
	if err := json.Unmarshal(body, &callback); err != nil {
		return invalidBody(err)
	}
	if !in.allows(callback.Type) {
		err := fmt.Errorf("a callback of type %d cannot answer this interaction of type %d", callback.Type, in.kind)
		return invalidBody(err)
	}
	if refusal := s.apply(in, callback.Type, callback.Data); refusal.refused() {
		in.excused = true // the refusal explains any silence that follows
		return refusal
	}
	in.answer = body
	return reply{status: http.StatusNoContent}
}

func (s *Server) apply(in *interaction, t callbackType, data []byte) reply {
	switch t {
	case sendMessage:
		in.original = in.newMessage(data)
		return s.create(in.original, data)
	case deferMessage:
		in.original = in.newMessage(data)
		in.original.loading = true
		s.keep(in.original)
	case deferUpdate:
		in.original = in.source
	case updateMessage:
		in.original = in.source
		return s.amend(in.original, data)
	case suggest:
		var suggested suggestions
		if err := json.Unmarshal(data, &suggested); err != nil {
			return invalidBody(err)
		}
		if err := checkChoices(suggested.Choices); err != nil {
			return invalidBody(err)
		}
	case showModal:
		return s.openModal(in, data)
	case pong:
	}
	return reply{}
}

// webhook returns the interaction whose token the call bears, or else the refusal.
func (s *Server) webhook(c call) (*interaction, reply) {
	switch in := s.interactions[c.PathValue("token")]; {
	case in == nil || in.application != c.PathValue("application"):
		return nil, unknownWebhook.blame("no interaction has that application and token")
	case in.answer == nil && in.excused:
		return nil, unknownWebhook
	case in.answer == nil:
		return nil, unknownWebhook.blame("the interaction has had no callback")
	case s.clock.Since(in.issued) > tokenLife:
		return nil, expiredToken.blame("an interaction's token lasts %s", tokenLife)
	default:
		return in, reply{}
	}
}

func (s *Server) followUp(c call) reply {
	in, refusal := s.webhook(c)
	switch {
	case in == nil:
		return refusal
	case in.original != nil && in.original.loading: // it fills the deferred message in, whatever its own flags
		return s.amend(in.original, c.body)
	default:
		return s.create(in.newMessage(c.body), c.body)
	}
}

func (s *Server) editOriginal(c call) reply {
	in, refusal := s.webhook(c)
	if in == nil {
		return refusal
	}
	return s.amend(in.original, c.body)
}
