package policy

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// An action's links must leave room for the rest of its card in one chat message.
const (
	maxLinks = 5
	maxURL   = 500
)

// Link leads from a card to a page on a host that the policy names.
type Link struct {
	Label string `json:"label"`
	URL   string `json:"url"`
}

// linkTemplate is an entry of an action's `links`.
type linkTemplate struct {
	label string
	url   template
}

// origin matches a scheme, a host and any port, and then what ends them.
var origin = lazyRegexp(`^https?://(?:[\w-]+(?:\.[\w-]+)*|\[[0-9A-Fa-f:.]+\])(?::\d{1,5})?([/?#]|$)`)

func (a *action) compileLinks() {
	if len(a.Links) == 0 {
		return
	}
	if len(a.Links) > maxLinks {
		a.At.Key("links").Faultf("has %d links, and a card takes at most %d", len(a.Links), maxLinks)
	}
	for _, entry := range a.At.Key("links").Entries() {
		if strings.TrimSpace(entry.Key) == "" || strings.ContainsFunc(entry.Key, unicode.IsControl) {
			entry.Faultf("needs a label of one line")
		}
		if strings.Contains(entry.Key, "{{") {
			entry.Faultf("a label is fixed text; only the URL is a template")
		}
		checkLabel(entry.Place, entry.Key)
		a.links = append(a.links, linkTemplate{entry.Key, compileURL(entry.Place, a.Links[entry.Key], a.language)})
	}
}

func compileURL(at yamlfile.Place, text string, l *language) template {
	address, err := parseTemplate(text, l.exactExpr)
	if err != nil {
		at.Faultf("%v", err)
		return nil
	}
	isUnescaped := func(part templatePart) bool {
		return !fixedPath().MatchString(strings.ReplaceAll(part.text, "#", ""))
	}
	switch {
	case !address.hasFixedOrigin():
		at.Faultf("must start with http:// or https://, a host in fixed text and a /, such as https://example.com/")
	case slices.ContainsFunc(address, isUnescaped):
		at.Faultf("must be percent-encoded outside {{ }}")
	case len(address.fixedText()) > maxURL:
		at.Faultf("is longer than the %d characters that a link may have", maxURL)
	}
	return address
}

// hasFixedOrigin reports whether the scheme, the host and the port end before the first expression.
func (t template) hasFixedOrigin() bool {
	if len(t) == 0 {
		return false
	}
	match := origin().FindStringSubmatch(t[0].text)
	return match != nil && (match[1] != "" || t[0].value == nil)
}

// linkTerms is the links as written, in order.
func (a *action) linkTerms() []any {
	var terms []any
	for _, link := range a.links {
		terms = append(terms, link.label, a.Links[link.label])
	}
	return terms
}

// renderLinks leaves out each link that cannot be made. Links spend a copy of the budget, so they deny nothing.
func (a *action) renderLinks(s *scope) []Link {
	if len(a.links) == 0 {
		return nil
	}
	in := s.fork().shown()
	var links []Link
	for _, link := range a.links {
		if address, err := link.url.renderURL(in); err == nil {
			links = append(links, Link{link.label, address})
		}
	}
	return links
}

var errUnfitForLink = errors.New("a value cannot go into a link")

// renderURL escapes each value, so that it is one segment before the ?, or one value of the query after it.
func (t template) renderURL(in *scope) (string, error) {
	quotesSecret := func(text string) bool { return in.scrubber().Text(text) != text }
	address, err := t.renderAddress(in, func(before, text string, _ templatePart) (string, error) {
		inQuery := strings.Contains(before, "?")
		isMasked := strings.Contains(strings.ToLower(text), Mask)
		if len(text) > maxURL || isMasked || quotesSecret(text) || (!inQuery && leavesSegment(text)) {
			return "", errUnfitForLink
		}
		return strings.ReplaceAll(url.QueryEscape(text), "+", "%20"), nil
	})
	if len(address) > maxURL || quotesSecret(address) {
		return "", errUnfitForLink
	}
	return address, err
}

// leavesSegment reports whether a value would lead elsewhere in a path, even if the server decodes its slashes.
func leavesSegment(text string) bool {
	steps := strings.FieldsFunc(text, func(r rune) bool { return r == '/' || r == '\\' })
	return len(steps) == 0 || slices.Contains(steps, ".") || slices.Contains(steps, "..")
}
