package slacktest

import (
	"cmp"
	"html"
	"regexp"
	"strings"
)

var (
	markedMention = regexp.MustCompile(`<(@[A-Z0-9]+|!(?:here|channel|everyone|subteam\^[A-Z0-9]+))(?:\|[^>]*)?>`)
	bareMention   = regexp.MustCompile(`(?:^|\s)(@[\w.-]+)`)
	markedLink    = regexp.MustCompile(`<(https?://[^|>]+)(?:\|[^>]*)?>`)
	bareLink      = regexp.MustCompile(`(?:^|\s)(https?://[^\s<>]+)`)
	labelled      = regexp.MustCompile(`<[^|>]*\|([^>]*)>`)
)

// reading is what a person would get from some blocks.
type reading struct {
	lines    []string
	quotes   []string
	buttons  []button
	mentions []string
	links    []string
}

type button struct{ blockID, actionID, label, value string }

func (r *reading) text() string { return strings.Join(r.lines, "\n") }

func (r *reading) labels() (labels []string) {
	for _, b := range r.buttons {
		labels = append(labels, b.label)
	}
	return labels
}

// readBlocks takes blocks that checkBlocks has passed.
func readBlocks(blocks []node) reading {
	var r reading
	for _, block := range blocks {
		r.read(&block, cmp.Or(block.BlockID, "auto"))
	}
	return r
}

func (r *reading) read(n *node, blockID string) {
	if n == nil {
		return
	}
	switch n.Type {
	case "plain_text":
		r.lines = append(r.lines, n.Text.literal)
	case "mrkdwn":
		r.scan(n.Text.literal, !n.Verbatim, !n.Verbatim)
		r.lines = append(r.lines, html.UnescapeString(labelled.ReplaceAllString(n.Text.literal, "$1")))
	case "button":
		r.buttons = append(r.buttons, button{blockID, cmp.Or(n.ActionID, "auto"), n.Text.object.Text.literal, n.Value})
	case "rich_text_section", "rich_text_preformatted", "rich_text_quote":
		r.readRich(n)
	default:
		r.read(n.Text.object, blockID)
		r.read(n.Label, blockID)
		for _, children := range [][]node{n.Fields, n.Elements} {
			for i := range children {
				r.read(&children[i], blockID)
			}
		}
		r.read(n.Accessory, blockID)
	}
}

func (r *reading) readRich(part *node) {
	var line strings.Builder
	mention := func(who string) {
		r.mentions = append(r.mentions, who)
		line.WriteString(who)
	}
	for _, element := range part.Elements {
		switch element.Type {
		case "link":
			r.links = append(r.links, element.URL)
			line.WriteString(cmp.Or(element.Text.literal, element.URL))
		case "date":
			line.WriteString(cmp.Or(element.Fallback, element.Format))
		case "user":
			mention("@" + element.UserID)
		case "usergroup":
			mention("!subteam^" + element.UsergroupID)
		case "broadcast":
			mention("!" + element.Range)
		default:
			line.WriteString(element.Text.literal)
		}
	}
	r.lines = append(r.lines, line.String())
	if part.Type == "rich_text_quote" || part.Border > 0 {
		r.quotes = append(r.quotes, line.String())
	}
}

// scan notes the mentions and links in mrkdwn, and if asked those that Slack would make of bare words.
func (r *reading) scan(mrkdwn string, bareNames, bareURLs bool) {
	r.mentions = appendMatches(r.mentions, markedMention, mrkdwn)
	r.links = appendMatches(r.links, markedLink, mrkdwn)
	if bareNames {
		r.mentions = appendMatches(r.mentions, bareMention, mrkdwn)
	}
	if bareURLs {
		r.links = appendMatches(r.links, bareLink, mrkdwn)
	}
}

func appendMatches(found []string, pattern *regexp.Regexp, text string) []string {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}
