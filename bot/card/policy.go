package card

import (
	"fmt"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// WholePolicy shows a published policy with its file.
func WholePolicy(revision store.Revision) Card {
	c := policyHead(revision)
	c.add(Section{Heading: "The file", Rows: []Row{{Block: yamlBlock(string(revision.Source))}}})
	return c
}

// PolicyParts shows a published policy with some of its entries.
func PolicyParts(revision store.Revision, parts []policy.Part) Card {
	c := policyHead(revision)
	c.add(paragraph(muted("These are the parts that concern your groups. Oversight can read the whole file.")))
	for _, part := range parts {
		c.add(Section{Heading: Visible(part.Name), Rows: []Row{{Block: yamlBlock(part.YAML)}}})
	}
	return c
}

func yamlBlock(text string) string {
	return visibleBlock(strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")))
}

func policyHead(revision store.Revision) Card {
	rows := []Row{
		{Label: "Published", Text: prose(moment(time.UnixMicro(revision.PublishedAt)))},
		{Label: "Digest", Text: prose(literal(policy.DigestOf(revision.Source)))},
	}
	if revision.Declared != 0 {
		rows = append(rows, Row{Label: "Revision in the file", Text: prose(plainf("%d", revision.Declared))})
	}
	return Card{
		Title:    fmt.Sprintf("Policy %d", revision.ID),
		Tone:     Success,
		Status:   "In force",
		Sections: []Section{{Rows: rows}},
	}
}
