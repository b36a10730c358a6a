package discordtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"
)

const (
	// nonceLife is the shortest reading of the "few minutes" for which Discord remembers a nonce.
	nonceLife  = 2 * time.Minute
	imitatorID = "900000000000000004"
)

type channel struct {
	guild    string
	position int
	hasBot   bool
	denied   Permission
	// recipient is set for direct messages, which are in no guild.
	recipient string
}

// AddChannel adds a text channel that the bot can use.
func (s *Server) AddChannel(channelID string) { s.setAccess(channelID, true) }

// RemoveBot takes away the bot's access to the channel.
func (s *Server) RemoveBot(channelID string) { s.setAccess(channelID, false) }

// InviteBot gives the bot its access to the channel back.
func (s *Server) InviteBot(channelID string) { s.setAccess(channelID, true) }

func (s *Server) setAccess(channelID string, hasBot bool) {
	defer s.lock.Edit()()
	if s.channels[channelID] == nil {
		s.channels[channelID] = &channel{guild: GuildID, position: len(s.channels)}
	}
	s.channels[channelID].hasBot = hasBot
}

// Delete removes the message, as a moderator can.
func (s *Server) Delete(m Message) {
	defer s.lock.Edit()()
	m.stored.deleted = true
}

// Imitate has another app post a copy of the message, custom ids and all.
func (s *Server) Imitate(m Message) {
	defer s.lock.Edit()()
	s.users[imitatorID] = User{ID: imitatorID, Name: "imitator", Kind: Bot}
	imitation := *m.stored
	imitation.id = s.newID()
	imitation.author = imitatorID
	imitation.posted = s.clock.Now()
	imitation.nonce = ""
	imitation.deleted = false
	s.messages = append(s.messages, &imitation)
}

// checkAccess returns the refusal, if the bot cannot use the call's channel.
func (s *Server) checkAccess(c call) reply {
	switch ch := s.channels[c.PathValue("channel")]; {
	case ch == nil:
		return unknownChannel
	case !ch.hasBot:
		return missingAccess
	default:
		return reply{}
	}
}

func (s *Server) postMessage(c call) reply {
	if refusal := s.checkAccess(c); refusal.refused() {
		return refusal
	}
	if refusal := s.checkRecipient(s.channels[c.PathValue("channel")]); refusal.refused() {
		return refusal
	}
	if s.channels[c.PathValue("channel")].denied&(SendMessages|EmbedLinks) != 0 {
		return missingPermissions
	}
	var request struct {
		Nonce        any
		EnforceNonce bool `json:"enforce_nonce"`
	}
	if err := json.Unmarshal(c.body, &request); err != nil {
		return invalidBody(err)
	}
	m := &storedMessage{channel: c.PathValue("channel"), nonce: fmt.Sprint(cmp.Or[any](request.Nonce, ""))}
	var i inspection
	i.text("nonce", m.nonce, 0, 25)
	if i.err() != nil {
		return invalidBody(i.err())
	}
	if first := s.recentWithNonce(m.nonce); first != nil && request.EnforceNonce {
		if first.deleted {
			return unknownMessage
		}
		return ok(s.messageObject(first))
	}
	return s.create(m, c.body)
}

func (s *Server) recentWithNonce(nonce string) *storedMessage {
	for _, m := range s.messages {
		if nonce != "" && m.nonce == nonce && s.clock.Since(m.posted) < nonceLife {
			return m
		}
	}
	return nil
}

func (s *Server) updateMessage(c call) reply {
	if refusal := s.checkAccess(c); refusal.refused() {
		return refusal
	}
	switch m := s.findMessage(c.PathValue("message")); {
	case m == nil || !m.shownIn(c.PathValue("channel")):
		return unknownMessage
	case m.author != BotUserID:
		return anotherAuthor.blame("the message is another app's")
	default:
		return s.amendWithFiles(m, c)
	}
}

func (s *Server) history(c call) reply {
	if refusal := s.checkAccess(c); refusal.refused() {
		return refusal
	}
	var i inspection
	query := c.URL.Query()
	number := func(name string, otherwise uint64) uint64 {
		if !query.Has(name) {
			return otherwise
		}
		n, err := strconv.ParseUint(query.Get(name), 10, 63)
		i.require(err == nil, "%s is %q, want a number", name, query.Get(name))
		return n
	}
	limit, before, after := int(number("limit", 50)), snowflake(number("before", 1<<63)), snowflake(number("after", 0))
	i.count("limit", limit, 1, 100)
	i.require(!query.Has("before") || !query.Has("after"), "before and after exclude each other")
	if err := i.err(); err != nil {
		return invalidBody(err)
	}

	page := []object{}
	if s.channels[c.PathValue("channel")].denied&ReadHistory != 0 {
		return ok(page)
	}
	for _, m := range slices.Backward(s.messages) {
		if m.shownIn(c.PathValue("channel")) && after < m.id && m.id < before {
			page = append(page, s.messageObject(m))
		}
	}
	limit = min(limit, len(page))
	if query.Has("after") { // the page begins at the cursor, but still comes newest first
		return ok(page[len(page)-limit:])
	}
	return ok(page[:limit])
}
