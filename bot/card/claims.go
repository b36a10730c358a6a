package card

import (
	"net/url"
	"strings"

	"golang.org/x/net/idna"

	"github.com/countersign-bot/countersign/store"
)

const (
	claimsHeading = "The agent's own words (unverified)"
	maxHost       = 253
)

func claimRows(claims store.Claims) []Row {
	var rows []Row
	add := func(label, text string) {
		row := Row{Label: label, Text: prose(plain(Visible(text)))}
		if strings.Contains(text, "\n") {
			row = Row{Label: label, Block: visibleBlock(text)}
		}
		if text != "" {
			rows = append(rows, row)
		}
	}
	add("Why", claims.Why)
	for _, doubt := range claims.Doubts {
		add("Doubt", doubt)
	}
	for _, evidence := range claims.Evidence {
		// The host comes first, so that a title cannot pose as the host.
		rows = append(rows, Row{
			Label: "Evidence " + realHost(evidence.URL),
			Text:  prose(plain(Visible(evidence.Title)+" "), literal(evidence.URL)),
		})
	}
	return rows
}

// realHost says where a link leads. It ignores anything before an @, and shows look-alike letters as Punycode.
func realHost(link string) string {
	parsed, err := url.Parse(link)
	if err != nil || (parsed.Scheme != "https" && parsed.Scheme != "http") || parsed.Hostname() == "" {
		return "that is not a web link"
	}
	host, err := idna.Lookup.ToASCII(parsed.Hostname())
	if err != nil || len(host) > maxHost {
		return "at an invalid address"
	}
	return "at " + host
}
