package discordtest

import (
	"encoding/json"
	"maps"
	"strings"
	"time"
)

// storedMessage is a message as Discord keeps it.
type storedMessage struct {
	id              snowflake
	channel, author string
	posted          time.Time
	nonce           string
	viewer          string // the only one who sees it, if it is ephemeral
	byInteraction   bool
	loading         bool // deferred, and not yet filled in
	deleted         bool
	edits           int

	fields map[string]json.RawMessage // replaced on each write, never changed
	body   messageBody
	files  []File // replaced likewise

	seen reading // of the body; kept, since tests poll and markdown is slow to read
}

func (m *storedMessage) shownIn(channelID string) bool {
	return m.channel == channelID && m.viewer == "" && !m.loading && !m.deleted
}

// write lays the fields that were sent over the message's own, if the result is one that Discord takes.
func (m *storedMessage) write(sent []byte) reply {
	fields := map[string]json.RawMessage{}
	maps.Copy(fields, m.fields)
	delete(fields, "allowed_mentions") // an edit forgets it
	var changes map[string]json.RawMessage
	if err := json.Unmarshal(sent, &changes); err != nil {
		return invalidBody(err)
	}
	maps.Copy(fields, changes)

	var body messageBody
	if err := json.Unmarshal(encode(fields), &body); err != nil {
		return invalidBody(err)
	}
	if err := checkMessage(body); err != nil {
		return invalidBody(err)
	}
	if strings.TrimSpace(body.Content) == "" && len(body.Embeds) == 0 && len(body.Components) == 0 {
		return emptyMessage.blame("the message is empty")
	}
	m.fields = fields
	m.body = body
	m.seen = readMessage(body)
	return reply{}
}

// The methods below need the lock.

func (s *Server) create(m *storedMessage, sent []byte) reply {
	if refusal := m.write(sent); refusal.refused() {
		return refusal
	}
	s.keep(m)
	return ok(s.messageObject(m))
}

func (s *Server) keep(m *storedMessage) {
	m.id = s.newID()
	m.author = BotUserID
	m.posted = s.clock.Now()
	s.messages = append(s.messages, m)
}

func (s *Server) amend(m *storedMessage, sent []byte) reply {
	if m == nil || m.deleted {
		return unknownMessage
	}
	if refusal := m.write(sent); refusal.refused() {
		return refusal
	}
	if !m.loading {
		m.edits++
	}
	m.loading = false
	return ok(s.messageObject(m))
}

func (s *Server) findMessage(id string) *storedMessage {
	for _, m := range s.messages {
		if m.id.String() == id {
			return m
		}
	}
	return nil
}

func (s *Server) messageObject(m *storedMessage) object {
	flags := m.body.Flags &^ flagEphemeral
	if m.viewer != "" {
		flags |= flagEphemeral
	}
	attachments := make([]object, len(m.files))
	for i, file := range m.files {
		attachments[i] = object{"id": (m.id + snowflake(i)).String(), "filename": file.Name, "size": len(file.Data)}
	}
	message := object{
		"id": m.id.String(), "type": 0, "channel_id": m.channel, "author": s.userObject(m.author),
		"timestamp": m.posted.UTC(), "flags": flags, "content": m.body.Content,
		"embeds": []object{}, "components": []object{}, "attachments": attachments,
	}
	if len(m.body.Embeds) > 0 {
		message["embeds"] = m.fields["embeds"]
	}
	if len(m.body.Components) > 0 {
		message["components"] = m.fields["components"]
	}
	return message
}
