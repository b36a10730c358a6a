package card

import (
	"strings"

	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Away confirms an absence to the person who has announced it. others are everybody else's.
func (b Builder) Away(absence store.Absence, others []store.Absence) Card {
	return Card{
		Title:    "You are away",
		Tone:     Neutral,
		Status:   "You get no pings, and can still decide",
		Sections: []Section{{Rows: append(b.ownAbsenceRows(absence), b.overlapRows(absence, others)...)}},
	}
}

func (b Builder) ownAbsenceRows(absence store.Absence) []Row {
	rows := []Row{{Label: "Away", Text: prose(
		plain("Until "), moment(absence.Until), plain(", or until you type "), literal(command.Line(command.Back)),
	)}}
	if len(absence.Lent) > 0 {
		standIn := Brief(b.Policy.Name(absence.StandIn)) + ", in " + listGroups(absence.Lent)
		rows = append(rows, Row{Label: "Your stand-in", Text: prose(plain(standIn))})
	}
	return rows
}

// overlapRows say what an absence means beside the loans that others have made.
func (b Builder) overlapRows(absence store.Absence, others []store.Absence) (rows []Row) {
	for _, other := range others {
		lender := Brief(b.Policy.Name(b.Policy.Resolve(other.Who)))
		switch {
		case len(other.Lent) == 0:
		case other.StandIn == absence.StandIn:
			text := plainf("%s also stands in for %s, and counts as one checker, not one for each of you",
				Brief(b.Policy.Name(other.StandIn)), lender)
			rows = append(rows, Row{Label: "Shared stand-in", Text: prose(text)})
		case other.StandIn == absence.Who:
			text := plainf("%s, in %s. A loan is not passed on, so that seat is unattended while you are both away",
				lender, listGroups(other.Lent))
			rows = append(rows, Row{Label: "You stand in for", Text: prose(text)})
		}
	}
	return rows
}

// absenceRows say whether someone is away, and for whom they stand in.
func (b Builder) absenceRows(who policy.Reviewer, absences []store.Absence) (rows []Row) {
	for _, absence := range absences {
		lender := b.Policy.Resolve(absence.Who)
		if lender == who.Who {
			rows = append(rows, b.ownAbsenceRows(absence)...)
			continue
		}
		for _, loan := range who.Loans {
			if loan.Lender == lender {
				text := prose(plainf("%s, in %s, until ", Brief(loan.LenderName), loan.Group), moment(absence.Until))
				rows = append(rows, Row{Label: "You stand in for", Text: text})
			}
		}
	}
	return rows
}

func listGroups(groups []policy.GroupName) string {
	return strings.ReplaceAll(policy.JoinGroups(groups), " or ", ", ")
}

// capacity says in which capacity a decision was given.
func capacity(d store.Decision) string {
	switch loan := d.Loan(); {
	case d.Role.IsPersonal():
		return "as the requester"
	case loan.Lender != "":
		return "for " + string(d.Role) + ", standing in for " + Brief(loan.LenderName)
	default:
		return "for " + string(d.Role)
	}
}
