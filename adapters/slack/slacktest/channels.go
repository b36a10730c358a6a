package slacktest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxPage is the most that the fake returns at once. Slack, too, may return fewer messages than were asked for.
const maxPage = 100

type channel struct {
	hasBot   bool
	archived bool
	shared   bool      // with another company
	messages []Message // oldest first
}

func (c *channel) index(ts string) int {
	return slices.IndexFunc(c.messages, func(m Message) bool { return m.TS == ts })
}

// AddChannel adds a public channel with the bot in it.
func (s *Server) AddChannel(channelID string) {
	defer s.lock.Edit()()
	s.channels[channelID] = &channel{hasBot: true}
}

// RemoveBot takes the bot out of the channel.
func (s *Server) RemoveBot(channelID string) {
	s.t.Helper()
	s.editChannel(channelID, func(c *channel) { c.hasBot = false })
}

// InviteBot brings the bot back into the channel.
func (s *Server) InviteBot(channelID string) {
	s.t.Helper()
	s.editChannel(channelID, func(c *channel) { c.hasBot = true })
}

// Archive closes the channel for good.
func (s *Server) Archive(channelID string) {
	s.t.Helper()
	s.editChannel(channelID, func(c *channel) { c.archived = true })
}

// ShareWithOutsiders makes the channel a Slack Connect channel.
func (s *Server) ShareWithOutsiders(channelID string) {
	s.t.Helper()
	s.editChannel(channelID, func(c *channel) { c.shared = true })
}

// Delete removes the message, as an administrator can. One that has a thread leaves a tombstone.
func (s *Server) Delete(m Message) {
	s.t.Helper()
	s.editChannel(m.Channel, func(c *channel) {
		switch i := c.index(m.TS); {
		case i < 0:
		case len(c.messages[i].Files) > 0:
			c.messages[i] = Message{Channel: m.Channel, TS: m.TS, Text: tombstoneText, tombstone: true}
		default:
			c.messages = slices.Delete(c.messages, i, i+1)
		}
	})
}

// Imitate has another app post a copy of the message, metadata and all.
func (s *Server) Imitate(m Message) {
	s.t.Helper()
	s.editChannel(m.Channel, func(c *channel) {
		m.botID = "B0OTHER"
		m.TS = s.newTS()
		c.messages = append(c.messages, m)
	})
}

func (s *Server) editChannel(channelID string, change func(*channel)) {
	s.t.Helper()
	defer s.lock.Edit()()
	c, known := s.channels[channelID]
	if !known {
		s.t.Errorf("slacktest: there is no channel %q", channelID)
		return
	}
	change(c)
}

// Messages returns what everyone in the channel can see, oldest first.
func (s *Server) Messages(channelID string) []Message {
	defer s.lock.View()()
	if c, known := s.channels[channelID]; known {
		return slices.Clone(c.messages)
	}
	return nil
}

// CountMessages is the length of [Server.Messages], without the cost of copying them.
func (s *Server) CountMessages(channelID string) int {
	defer s.lock.View()()
	if c, known := s.channels[channelID]; known {
		return len(c.messages)
	}
	return 0
}

// WaitMessage waits until a message in the channel holds all the parts, and returns the newest that does.
func (s *Server) WaitMessage(channelID string, parts ...string) Message {
	s.t.Helper()
	return s.waitFor(parts, "in "+channelID, func() []Message { return s.Messages(channelID) })
}

// WaitMessages waits until the channel's messages satisfy the condition, and returns them.
func (s *Server) WaitMessages(channelID string, satisfied func([]Message) bool) []Message {
	s.t.Helper()
	var messages []Message
	arrived := func() bool {
		messages = s.Messages(channelID)
		return satisfied(messages)
	}
	if !s.lock.Await(arrived) {
		s.t.Fatalf("slacktest: the messages in %s never satisfied the condition. %s", channelID, describe(messages))
	}
	return messages
}

// PrivateReplies returns what the user alone was shown, by either route, oldest first.
func (s *Server) PrivateReplies(userID string) []Message {
	defer s.lock.View()()
	return slices.Clone(s.private[userID])
}

// WaitPrivateReply waits until a private reply to the user holds all the parts, and returns the newest that does.
func (s *Server) WaitPrivateReply(userID string, parts ...string) Message {
	s.t.Helper()
	return s.waitFor(parts, "for "+userID, func() []Message { return s.PrivateReplies(userID) })
}

// WaitPrivateReplies waits until the user has had at least n private replies, and returns them all.
func (s *Server) WaitPrivateReplies(userID string, n int) []Message {
	s.t.Helper()
	if !s.lock.Await(func() bool { return len(s.PrivateReplies(userID)) >= n }) {
		s.t.Fatalf("slacktest: want %d private replies for %s. %s", n, userID, describe(s.PrivateReplies(userID)))
	}
	return s.PrivateReplies(userID)
}

func (s *Server) waitFor(parts []string, where string, list func() []Message) Message {
	s.t.Helper()
	var matches []Message
	if !s.lock.Await(func() bool {
		matches = slices.DeleteFunc(list(), func(m Message) bool { return !m.Contains(parts...) })
		return len(matches) > 0
	}) {
		s.t.Fatalf("slacktest: no message %s holds %q. %s", where, parts, describe(list()))
	}
	return matches[len(matches)-1]
}

func describe(messages []Message) string {
	var text strings.Builder
	fmt.Fprintf(&text, "There are %d.", len(messages))
	for _, m := range messages {
		fmt.Fprintf(&text, "\n--- %s %q\n%s", m.TS, m.Buttons, m.Text)
	}
	return text.String()
}

// The methods below need the lock.

// newTS is unique even while the clock stands still.
func (s *Server) newTS() string {
	s.lastTS = max(s.lastTS+1, s.clock.Now().UnixMicro())
	return fmt.Sprintf("%d.%06d", s.lastTS/1e6, s.lastTS%1e6)
}

func (s *Server) joined(channelID string) (*channel, *refusal) {
	c, known := s.channels[channelID]
	switch {
	case !known:
		return nil, refuse("channel_not_found")
	case c.archived:
		return nil, refuse("is_archived")
	case !c.hasBot:
		return nil, refuse("not_in_channel")
	default:
		return c, nil
	}
}

func (s *Server) channelInfo(p params) (object, *refusal) {
	c, known := s.channels[p["channel"]]
	if !known {
		return nil, refuse("channel_not_found")
	}
	return object{"channel": object{
		"id": p["channel"], "name": strings.ToLower(p["channel"]),
		"is_member": c.hasBot, "is_archived": c.archived, "is_ext_shared": c.shared,
	}}, nil
}

func (s *Server) postMessage(p params) (object, *refusal) {
	if _, refused := s.joined(p["channel"]); refused != nil {
		return nil, refused
	}
	if isDirect(p["channel"]) && s.noMessagesTab {
		return nil, refuse("messages_tab_disabled")
	}
	m, refused := s.publish(p["channel"], p)
	if refused != nil {
		return nil, refused
	}
	return object{"channel": m.Channel, "ts": m.TS, "message": m.wire(true)}, nil
}

func (s *Server) updateMessage(p params) (object, *refusal) {
	m, refused := s.replace(p["channel"], p["ts"], p)
	if refused != nil {
		return nil, refused
	}
	return object{"channel": m.Channel, "ts": m.TS, "text": m.Fallback, "message": m.wire(true)}, nil
}

func (s *Server) postEphemeral(p params) (object, *refusal) {
	if _, refused := s.joined(p["channel"]); refused != nil {
		return nil, refused
	}
	if user, known := s.users[p["user"]]; !known || user.Kind == Deactivated {
		return nil, refuse("user_not_in_channel")
	}
	m, refused := s.whisper(p["channel"], p["user"], p)
	if refused != nil {
		return nil, refused
	}
	return object{"message_ts": m.TS}, nil
}

func (s *Server) publish(channelID string, p params) (Message, *refusal) {
	m, refused := compose(p)
	if refused == nil {
		m.Channel = channelID
		m.TS = s.newTS()
		s.channels[channelID].messages = append(s.channels[channelID].messages, m)
	}
	return m, refused
}

func (s *Server) whisper(channelID, userID string, p params) (Message, *refusal) {
	m, refused := compose(p)
	if refused == nil {
		m.Channel = channelID
		m.TS = s.newTS()
		m.ephemeral = true
		s.private[userID] = append(s.private[userID], m)
	}
	return m, refused
}

func (s *Server) replace(channelID, ts string, p params) (Message, *refusal) {
	c, known := s.channels[channelID]
	if !known {
		return Message{}, refuse("channel_not_found")
	}
	i := c.index(ts)
	if i < 0 {
		return Message{}, refuse("message_not_found")
	}
	if c.messages[i].tombstone { // Slack documents no answer for one. It belongs to Slackbot.
		return Message{}, refuse("cant_update_message")
	}
	if c.messages[i].botID != BotID {
		return Message{}, violation("cant_update_message", "the message is another app's")
	}
	m, refused := c.messages[i].edited(p)
	if refused == nil {
		c.messages[i] = m
	}
	return m, refused
}

// history pages newest first. A cursor names the newest message of its page.
func (s *Server) history(p params) (object, *refusal) {
	c, refused := s.joined(p["channel"])
	if refused != nil {
		return nil, refused
	}
	oldest, err := strconv.ParseFloat(cmp.Or(p["oldest"], "0"), 64)
	if err != nil || oldest < 0 {
		return nil, violation("invalid_ts_oldest", "oldest is %q", p["oldest"])
	}
	latest, err := strconv.ParseFloat(cmp.Or(p["latest"], "Inf"), 64)
	if err != nil {
		return nil, violation("invalid_ts_latest", "latest is %q", p["latest"])
	}
	limit, err := strconv.Atoi(cmp.Or(p["limit"], "100"))
	if err != nil || limit < 1 || limit > 999 {
		return nil, violation("invalid_arguments", "limit is %q", p["limit"])
	}
	newest, isCursor := strings.CutPrefix(p["cursor"], "ts:")
	if !isCursor && newest != "" {
		return nil, violation("invalid_cursor", "cursor is %q", newest)
	}

	page := []object{}
	next := ""
	for _, m := range slices.Backward(c.messages) {
		if isCursor && m.TS > newest {
			continue
		}
		posted, _ := strconv.ParseFloat(m.TS, 64)
		onEdge := posted == oldest || posted == latest
		if posted < oldest || posted > latest || (onEdge && !p.isTrue("inclusive")) {
			continue
		}
		if len(page) == min(limit, maxPage) {
			next = "ts:" + m.TS
			break
		}
		page = append(page, m.wire(p.isTrue("include_all_metadata")))
	}
	return object{"messages": page, "has_more": next != "", "response_metadata": object{"next_cursor": next}}, nil
}
