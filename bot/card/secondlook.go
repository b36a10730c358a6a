package card

import (
	"fmt"

	"github.com/countersign-bot/countersign/store"
)

// SecondLookAlert asks oversight to check an approval.
func (b Builder) SecondLookAlert(p store.Proposal) store.Notice {
	text := fmt.Sprintf(
		"“%s”: %s. It runs as usual.\nSomeone from %s who was not involved should read it (%s), and then type: %s",
		clip(b.Headline(p), maxListedTitle), approvers(p), b.Policy.Oversight, showLine(p.ID), closeLine(p.ID))
	return store.Notice{
		Title: "An approval was drawn for a second look", Routine: true, Text: text, Asks: store.LookingAgain,
	}
}

func secondLookRows(p store.Proposal) []Row {
	switch {
	case !p.Drawn():
		return nil
	case p.AwaitsSecondLook():
		return []Row{{Label: "Second look", Text: prose(plain("drawn at random, and waiting for oversight"))}}
	default:
		return []Row{decisionRow(*p.SecondLook.Closure)}
	}
}
