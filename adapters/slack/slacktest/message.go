package slacktest

import (
	"encoding/json"
	"html"
	"slices"
	"strings"
)

const (
	// maxBlocksBytes is the size that is known to be safe. Slack documents no limit, but has one.
	maxBlocksBytes = 10_000
	maxPostedText  = 40_000
	maxUpdatedText = 4_000

	// noMetadata is what slack-go sends with each JSON message that has none.
	noMetadata = `{"event_type":"","event_payload":null}`

	tombstoneText = "This message was deleted."
)

// Message is a copy of a message as it was at one time. Pressing a button on an old copy is a stale click.
type Message struct {
	Channel string
	TS      string
	// Text is all that can be read in the message, apart from its buttons, a line for each part.
	Text     string
	Quotes   []string // the parts of Text that stand behind a quote bar
	Buttons  []string // their labels
	Fallback string   // the top-level text, as it was sent
	Blocks   json.RawMessage
	Mentions []string // whom it would notify, such as "@U1" or "!here"
	Links    []string // the addresses of its links
	Unfurls  []string // those of them that Slack would fetch
	Files    []File   // in its thread
	Edits    int

	botID     string
	ephemeral bool
	tombstone bool
	unfurling bool
	richText  bool
	metadata  *metadata
	buttons   []button

	homeViewID string // set if this is a Home tab, which is in no channel
}

type metadata struct {
	EventType    string                     `json:"event_type"`
	EventPayload map[string]json.RawMessage `json:"event_payload,omitzero"`
}

// Contains reports whether the message's text holds every one of the parts.
func (m Message) Contains(parts ...string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(m.Text, part) })
}

// compose makes a new message from the arguments of a post.
func compose(p params) (Message, *refusal) {
	if text := []rune(p["text"]); len(text) > maxPostedText {
		p["text"] = string(text[:maxPostedText])
	}
	return Message{botID: BotID, unfurling: !p.isFalse("unfurl_links") || !p.isFalse("unfurl_media")}.rewritten(p)
}

// edited returns the message after an update.
func (m Message) edited(p params) (Message, *refusal) {
	if err := checkLength("text", p["text"], maxUpdatedText); err != nil {
		return Message{}, violation("msg_too_long", "%v", err)
	}
	next, refused := m.rewritten(p)
	if refused != nil {
		return Message{}, refused
	}
	if m.richText && next.Blocks != nil && !next.richText {
		return Message{}, violation("block_mismatch", "rich-text blocks cannot be replaced with other kinds")
	}
	next.Edits++
	return next, nil
}

// rewritten replaces the content: blocks that are left out are erased, and metadata that is left out survives.
func (m Message) rewritten(p params) (Message, *refusal) {
	blocks, refused := parseBlocks(p["blocks"])
	if refused != nil {
		return Message{}, refused
	}
	if len(blocks) == 0 && p["text"] == "" {
		return Message{}, violation("no_text", "a message needs text or blocks")
	}
	if raw := p["metadata"]; raw != "" && raw != noMetadata {
		m.metadata = new(metadata)
		err := json.Unmarshal([]byte(raw), m.metadata)
		if err != nil || m.metadata.EventType == "" || m.metadata.EventPayload == nil {
			return Message{}, violation("invalid_metadata_format", "metadata needs event_type and event_payload")
		}
	}

	read := readBlocks(blocks)
	read.scan(p["text"], p.isTrue("link_names") || p["parse"] == "full", p["parse"] != "none")
	m.Fallback = p["text"]
	m.Text = html.UnescapeString(p["text"])
	m.Blocks = nil
	if len(blocks) > 0 {
		m.Text = read.text()
		m.Blocks = json.RawMessage(p["blocks"])
	}
	m.richText = slices.ContainsFunc(blocks, func(block node) bool { return block.Type == "rich_text" })
	m.Quotes = read.quotes
	m.Mentions = read.mentions
	m.buttons = read.buttons
	m.Buttons = read.labels()
	m.Links = read.links
	if m.unfurling {
		m.Unfurls = read.links
	}
	return m, nil
}

func parseBlocks(raw string) ([]node, *refusal) {
	if raw == "" || raw == "[]" {
		return nil, nil
	}
	var blocks []node
	if err := json.Unmarshal([]byte(raw), &blocks); err != nil {
		return nil, violation("invalid_blocks_format", "%v", err)
	}
	if err := checkBlocks(blocks, 50); err != nil {
		return nil, violation("invalid_blocks", "%v", err)
	}
	if len(raw) >= maxBlocksBytes {
		return nil, violation("msg_blocks_too_long", "the blocks take %d bytes", len(raw))
	}
	return blocks, nil
}

// wire is the message as Slack hands it back.
func (m Message) wire(allMetadata bool) object {
	if m.tombstone {
		return object{
			"type": "message", "subtype": "tombstone", "ts": m.TS, "user": "USLACKBOT", "text": m.Text, "hidden": true,
		}
	}
	wire := object{"type": "message", "ts": m.TS, "bot_id": m.botID, "text": m.Fallback}
	if m.Blocks != nil {
		wire["blocks"] = m.Blocks
	}
	switch {
	case m.metadata == nil:
	case allMetadata:
		wire["metadata"] = m.metadata
	default:
		wire["metadata"] = metadata{EventType: m.metadata.EventType}
	}
	return wire
}
