package bot

import (
	"errors"
	"fmt"
	"strings"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

var errNothingChanged = errors.New("nothing was changed")

// amend lets a reviewer edit a proposal. The result is a successor of which they are a maker. An edit that
// would only be denied is sent back to the form, so that a slip does not end the proposal.
func (b ballot) amend(e *edit) (Answer, *policy.Refusal) {
	intent, panel, refusal := b.steering(e)
	if refusal != nil {
		return Answer{}, refusal
	}
	editor := b.cards.Editor(b.request, e.Proposal, intent, b.voter.account.Platform)
	switch {
	case len(editor.Form.Fields) == 0 && len(editor.Withheld) == 0:
		return Answer{}, policy.Refuse(notApplicable, "The policy lets nothing in this be edited. Reject it with a comment instead.")
	case len(editor.Form.Fields) == 0:
		return Answer{}, policy.Refuse(notApplicable, "A form here would cut or change %s. Try the console (%s), or reject it with a comment.",
			strings.Join(editor.Withheld, ", "), command.Line(command.Console))
	case b.values == nil:
		return Answer{Kind: OpenForm, Form: editor.Form}, nil
	}

	entries, faults := editor.Entries(b.values)
	if len(faults) > 0 {
		return Answer{Kind: FixForm, Form: editor.Form, Errors: faults}, nil
	}
	next, err := b.amended(e, intent, entries)
	if err != nil {
		return Answer{Kind: FixForm, Form: editor.Form, Errors: editor.Faults(err)}, nil
	}
	e.apply(lifecycle.Amended{Decision: b.voter.decision(store.Editing, panel.Role(b.voter.Reviewer), e)})
	b.replace(e, next, fmt.Sprintf("%s edited %s.", card.Brief(b.voter.Name), card.EditedNames(next.Amendments[len(next.Amendments)-1])))
	return Answer{Kind: Reply, Text: fmt.Sprintf("Your edit is proposal %s, with a card of its own. It needs %s.", next.ID, policy.DescribeSeats(next.Verdict.Seats))}, nil
}

// amended returns the judged successor, or an error for the form.
func (b ballot) amended(e *edit, intent policy.Intent, entries []policy.Entry) (*edit, error) {
	args, edits, err := policy.ApplyEntries(intent.Args, entries)
	if err != nil {
		return nil, err
	}
	draft, err := b.Policy.Draft(policy.Request{
		ID: policy.NewID(), Agent: intent.Agent, Action: intent.Action, Args: args, OnBehalfOf: b.Policy.Resolve(intent.OnBehalfOf), Session: e.Claims.Session,
	})
	if err != nil {
		return nil, err
	} else if string(draft.Intent.Args) == string(intent.Args) {
		return nil, errNothingChanged
	}
	next := b.successor(e, draft, store.Amendment{By: b.voter.Reviewer, Edits: draft.AsDrafted(edits)})
	if next.Verdict.Outcome == policy.Deny {
		return nil, fmt.Errorf("this edit would be denied: %s", next.Verdict.Explain())
	}
	return next, nil
}
