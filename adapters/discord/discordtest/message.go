package discordtest

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// Message is a copy of a message as it was at one time. Pressing a button on an old copy is a stale click.
type Message struct {
	Channel string
	ID      string
	// Text is all that can be read in the message, apart from its buttons, once its markdown has been
	// interpreted. A timestamp reads as "2006-01-02 15:04:05 UTC".
	Text     string
	Raw      json.RawMessage // the message as the API returns it
	Quotes   []string        // the parts of Text that stand behind a quote bar
	Markup   []string        // the source of each masked link, spoiler, heading and subtext that would render
	Buttons  []string        // their labels
	Mentions []string        // whom it would notify, such as "@1", "@&2" for a role, or "!here"
	Unfurls  []string        // the addresses that Discord would fetch
	Files    []File
	Edits    int

	buttons []component
	stored  *storedMessage
}

// Contains reports whether the message's text holds every one of the parts.
func (m Message) Contains(parts ...string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(m.Text, part) })
}

// Messages returns what everyone in the channel can see, oldest first.
func (s *Server) Messages(channelID string) []Message {
	return s.copies(func(m *storedMessage) bool { return m.shownIn(channelID) })
}

// PrivateReplies returns what the user alone was shown, oldest first. A deferred reply counts once it has
// been filled in.
func (s *Server) PrivateReplies(userID string) []Message {
	return s.copies(func(m *storedMessage) bool { return m.viewer == userID && !m.loading && !m.deleted })
}

// WaitMessages waits until the channel's messages satisfy the condition, and returns them.
func (s *Server) WaitMessages(channelID string, satisfied func([]Message) bool) []Message {
	s.t.Helper()
	return s.waitFor("the messages wanted in "+channelID, func() []Message { return s.Messages(channelID) }, satisfied)
}

// WaitMessage waits until a message in the channel holds all the parts, and returns the newest that does.
func (s *Server) WaitMessage(channelID string, parts ...string) Message {
	s.t.Helper()
	return s.waitForText("a message in "+channelID, func() []Message { return s.Messages(channelID) }, parts)
}

// WaitPrivateReplies waits until the user has had at least n private replies, and returns them all.
func (s *Server) WaitPrivateReplies(userID string, n int) []Message {
	s.t.Helper()
	list := func() []Message { return s.PrivateReplies(userID) }
	return s.waitFor("more private replies to "+userID, list, func(replies []Message) bool { return len(replies) >= n })
}

// WaitPrivateReply waits until a private reply to the user holds all the parts, and returns the newest that does.
func (s *Server) WaitPrivateReply(userID string, parts ...string) Message {
	s.t.Helper()
	return s.waitForText("a private reply to "+userID, func() []Message { return s.PrivateReplies(userID) }, parts)
}

func (s *Server) waitForText(what string, list func() []Message, parts []string) (newest Message) {
	s.t.Helper()
	s.waitFor(what+" with "+string(encode(parts)), list, func(messages []Message) bool {
		for _, newest = range slices.Backward(messages) {
			if newest.Contains(parts...) {
				return true
			}
		}
		return false
	})
	return newest
}

func (s *Server) waitFor(what string, list func() []Message, satisfied func([]Message) bool) (messages []Message) {
	s.t.Helper()
	arrived := func() bool {
		messages = list()
		return satisfied(messages)
	}
	if !s.lock.Await(arrived) {
		var seen strings.Builder
		for _, m := range messages {
			seen.WriteString("\n---\n" + m.Text)
		}
		s.t.Fatalf("discordtest: waited in vain for %s; there are %d:%s", what, len(messages), &seen)
	}
	return messages
}

func (s *Server) copies(wanted func(*storedMessage) bool) []Message {
	defer s.lock.View()()
	var copies []Message
	for _, m := range s.messages {
		if wanted(m) {
			copies = append(copies, s.copyOf(m))
		}
	}
	return copies
}

func (s *Server) copyOf(m *storedMessage) Message {
	seen := m.seen
	copied := Message{
		Channel: m.channel, ID: m.id.String(), Raw: encode(s.messageObject(m)), Edits: m.edits,
		Text: seen.text(), Quotes: seen.quotes, Markup: seen.markup, Unfurls: seen.links, Mentions: m.mentions(),
		Files: m.files, stored: m,
	}
	for _, row := range m.body.Components {
		for _, c := range row.Components {
			if c.Type == button {
				copied.buttons = append(copied.buttons, c)
				copied.Buttons = append(copied.Buttons, c.Label)
			}
		}
	}
	return copied
}

var mention = regexp.MustCompile(`<@!?(\d+)>|<@&(\d+)>|@(everyone|here)`)

// mentions looks at the content as it was sent, because no escape is sure to stop a ping.
func (m *storedMessage) mentions() []string {
	allowed := allowedMentions{Parse: []string{"users", "roles", "everyone"}}
	switch {
	case m.body.AllowedMentions != nil:
		allowed = *m.body.AllowedMentions
	case m.byInteraction:
		allowed.Parse = []string{"users"}
	}
	var notified []string
	for _, match := range mention.FindAllStringSubmatch(m.body.Content, -1) {
		switch user, role, crowd := match[1], match[2], match[3]; {
		case user != "" && (slices.Contains(allowed.Parse, "users") || slices.Contains(allowed.Users, user)):
			notified = append(notified, "@"+user)
		case role != "" && (slices.Contains(allowed.Parse, "roles") || slices.Contains(allowed.Roles, role)):
			notified = append(notified, "@&"+role)
		case crowd != "" && slices.Contains(allowed.Parse, "everyone"):
			notified = append(notified, "!"+crowd)
		}
	}
	return notified
}
