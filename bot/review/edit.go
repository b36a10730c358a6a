package review

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

var (
	errNothingChanged = errors.New("nothing was changed, so change a value or close the form")
	errNotNow         = errors.New("the edit could not be checked just now; submit it again")
	errSlowTarget     = errors.New("the target took longer to answer than a form can wait; " +
		"submit it again, or reject the proposal with a comment")
	errUndoesAnother = errors.New("an undo must stay on the resource that it restores")
)

// edit lets a reviewer change a proposal. The result is a successor of which they are a maker. An edit that
// would only be denied is sent back to the form, so that a slip does not end the proposal.
func (b press) edit(ctx context.Context, p store.Proposal) step {
	editor, edited := b.prepareEdit(ctx, p)
	return func(tx *engine.Tx) (bot.Answer, *policy.Refusal) {
		panel, refusal := b.admitToSteer(tx)
		switch {
		case refusal != nil:
			return bot.Answer{}, refusal
		case editor.Form == nil || len(editor.Form.Fields)+len(editor.Withheld) == 0:
			return refuse(engine.NotApplicable,
				"The policy lets nothing in this be edited. Reject it with a comment instead.")
		case len(editor.Form.Fields) == 0:
			return refuse(engine.NotApplicable,
				"A form here would cut or change %s. Try the console (%s), or reject it with a comment.",
				strings.Join(editor.Withheld, ", "), command.Line(command.Console))
		case len(edited.faults) > 0:
			return bot.Answer{Kind: bot.FixForm, Form: editor.Form, Errors: edited.faults}, nil
		case edited.successor == nil:
			return bot.Answer{Kind: bot.OpenForm, Form: editor.Form}, nil
		}

		next, verdict := edited.successor.Judge(tx)
		if verdict.Outcome == policy.Deny {
			faults := editor.Faults(fmt.Errorf("this edit would be denied. %s", verdict.Explain()))
			return bot.Answer{Kind: bot.FixForm, Form: editor.Form, Errors: faults}, nil
		}
		tx.Apply(lifecycle.Amended{Decision: b.who.Decision(store.Editing, panel.Role(b.who.Reviewer), tx)})
		why := fmt.Sprintf("%s edited %s.", card.Brief(b.who.Name), card.EditedNames(edited.amendment))
		edited.successor.Replace(tx, next, verdict, why)
		return created(next.ID, "Your edit is proposal %s, with a card of its own. It needs %s.",
			next.ID, policy.DescribeSeats(verdict.Seats)), nil
	}
}

// submittedEdit is the successor that a form makes, or what is wrong at each of its fields.
type submittedEdit struct {
	successor *engine.Successor
	amendment store.Amendment
	faults    map[card.FieldName]string
}

// prepareEdit comes before the transaction, since an edit can change which facts are read.
func (b press) prepareEdit(ctx context.Context, p store.Proposal) (card.Editor, submittedEdit) {
	intent, err := p.Thaw()
	if err != nil || p.State != store.Pending || b.snap.Drafter.Outdated(p, intent) != "" {
		return card.Editor{}, submittedEdit{}
	}
	editor := b.snap.Cards.Editor(b.request, p, intent, b.who.Account.Platform)
	submitted := b.values != nil && len(editor.Form.Fields) > 0
	if !submitted || b.snap.Access.Panel(p, intent.OnBehalfOf).AdmitToSteer(b.who.Reviewer) != nil {
		return editor, submittedEdit{}
	}

	entries, faults := editor.Entries(b.values)
	if len(faults) > 0 {
		return editor, submittedEdit{faults: faults}
	}
	edited, err := b.draftEdit(ctx, p, intent, entries)
	if err != nil {
		return editor, submittedEdit{faults: editor.Faults(err)}
	}
	return editor, edited
}

func (b press) draftEdit(
	ctx context.Context, p store.Proposal, intent policy.Intent, entries []policy.Entry,
) (submittedEdit, error) {
	args, edits, err := policy.ApplyEntries(intent.Args, entries)
	if err != nil {
		return submittedEdit{}, err
	}
	reading, cancel := context.WithTimeout(ctx, clickReadTimeout)
	defer cancel()
	draft, err := b.snap.Drafter.Draft(reading, policy.Request{
		ID: policy.NewID(), Agent: intent.Agent, Action: intent.Action, Args: args,
		OnBehalfOf: b.snap.Policy.Resolve(intent.OnBehalfOf), Session: p.Claims.Session, Binding: intent.Binding,
	})
	switch {
	case reading.Err() != nil:
		return submittedEdit{}, errSlowTarget
	case err != nil:
		return submittedEdit{}, err
	case bytes.Equal(draft.Intent.Args, intent.Args):
		return submittedEdit{}, errNothingChanged
	case p.Undoes != "" && draft.Intent.Resource != p.Resource:
		return submittedEdit{}, errUndoesAnother
	}

	amendment := store.Amendment{By: b.who.Reviewer, Edits: draft.AsDrafted(edits, p.Wording.Readings)}
	successor, err := b.snap.Admission.NewSuccessor(ctx, p, draft, amendment)
	if err != nil {
		return submittedEdit{}, errNotNow
	}
	return submittedEdit{successor: successor, amendment: amendment}, nil
}
