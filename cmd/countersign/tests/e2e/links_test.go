package e2e

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
)

// liveLinks returns the addresses to which the proposal's card leads, apart from the console's own.
func (w *world) liveLinks(id string, card shown) (addresses []string) {
	switch message := card.native.(type) {
	case slacktest.Message:
		addresses = slices.Clone(message.Links)
	case discordtest.Message:
		for _, markup := range message.Markup {
			if i := strings.LastIndex(markup, "]("); i >= 0 && strings.HasPrefix(markup, "[") {
				addresses = append(addresses, strings.TrimSuffix(markup[i+2:], ")"))
			}
		}
	default:
		page, err := w.surface.(*consoleSurface).visit(ann, "/proposals/"+id, nil)
		w.must(err)
		for node := range page.Descendants() {
			addresses = append(addresses, attribute(node, "href"))
		}
	}
	return slices.DeleteFunc(addresses, func(address string) bool {
		parsed, err := url.Parse(address)
		return err == nil && parsed.Scheme == "" || strings.Contains(address, id)
	})
}

func TestOnlyThePolicysLinksAreLive(t *testing.T) {
	const links = `execute: {executor: target}, links: {
    Order: "https://shop.example/orders/{{ args.v }}",
    Missing: "https://shop.example/{{ args.missing }}",
    "a](b) *c* & |d>": "https://shop.example/find?q={{ args.v }}"}`
	const value = `)>|<https://b.example|x> [y](https://b.example) "@here`
	escaped := strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	want := []string{"https://shop.example/orders/" + escaped, "https://shop.example/find?q=" + escaped}
	onEachSurface(t, func(w *world) {
		p, card := w.shows(fmt.Sprintf(`{"action": "shop.call", "args": {"v": %q}}`, value))
		w.wantText("the card", card.text, "Links: Order · a](b) *c* & |d>")
		if got := w.liveLinks(p.ID, card); !slices.Equal(got, want) || len(card.escapes) > 0 {
			w.Errorf("the card links to %q, and has the escapes %q", got, card.escapes)
		}
	}, withShopAction(links))
}

func TestTheLongestLinksFitBesideLongArguments(t *testing.T) {
	links := "execute: {executor: target}, links: {"
	for i := range 5 {
		links += fmt.Sprintf(`"%d%s": "https://shop.example/{{ args.v }}", `, i, strings.Repeat("_", 74))
	}
	request := fmt.Sprintf(`{"action": "shop.call", "args": {"v": %q, "text": %q}}`,
		strings.Repeat("a", 479), strings.Repeat("word ", 5000))
	onEachSurface(t, func(w *world) {
		p, card := w.shows(request)
		if got := w.liveLinks(p.ID, card); len(got) != 5 {
			w.Errorf("the card has %d links", len(got))
		}
	}, withShopAction(links+"}"))
}

func TestLinksGoOnceAnArgumentBecomesSecret(t *testing.T) {
	const keys = `execute: {executor: target}, links: {Order: "https://shop.example/{{ args.v.upperAscii() }}"}`
	onEachDatabase(t, func(w *world) {
		p, card := w.shows(`{"action": "shop.call", "args": {"v": "open-sesame"}}`)
		w.wantText("the card", card.text, "Links: Order")
		w.restart(withPolicy(keys, "execute: {executor: target}, secret: [v]"))
		if got := w.liveLinks(p.ID, w.reads(p.ID, "Superseded")); len(got) > 0 {
			w.Errorf("the card links to %q", got)
		}
	}, withShopAction(keys), onSlack)
}
