package card

import "github.com/countersign-bot/countersign/policy"

// linkRows show the action's links on one line.
func linkRows(links []policy.Link) []Row {
	if len(links) == 0 {
		return nil
	}
	var text Text
	for i, link := range links {
		if i > 0 {
			text = append(text, plain(" · "))
		}
		text = append(text, Span{Style: Link, Text: clip(Visible(link.Label), MaxButtonLabel), URL: link.URL})
	}
	return []Row{{Label: "Links", Text: text}}
}
