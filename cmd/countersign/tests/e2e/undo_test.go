package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/policy"
)

// undoable changes the record, and returns the card that offers to change it back.
func (w *world) undoable() (client.Proposal, shown) {
	w.Helper()
	p, card := w.shows(setRecord("Oak Lane"))
	w.presses(ann, card, "Approve and set")
	return p, w.reads(p.ID, "Executed and verified")
}

// asksToUndo has Bob press Undo, and returns the undo's id and card.
func (w *world) asksToUndo(p client.Proposal, card shown) (string, shown) {
	w.Helper()
	w.pressesAndIsTold(bob, card, "Undo", "Nothing changes until")
	undone, err := w.records().Proposal(w.Context(), policy.ID(p.ID))
	w.must(err)
	return string(undone.UndoneBy), w.reads(string(undone.UndoneBy))
}

func TestAnUndoIsANewProposalThatItsAskerCannotApprove(t *testing.T) {
	onEachSurface(t, func(w *world) {
		p, card := w.undoable()
		undo, undoCard := w.asksToUndo(p, card)
		w.wantText("the undo's card", undoCard.text, p.ID, "Elm Street")
		w.pressesAndIsTold(bob, undoCard, "Approve and set", "someone else")
		w.presses(cat, undoCard, "Approve and set")
		w.reads(undo, "Executed and verified")
		if card = w.reads(p.ID, "Executed, then undone", undo); len(card.buttons) > 0 {
			w.Errorf("the undone card offers %q", card.buttons)
		}
		w.wantWrites("Oak Lane", "Elm Street")
	}, withRegister)
}

func TestAnUndoIsAskedForOnceAndOnlyByAnOwner(t *testing.T) {
	onTheRegister(t, func(w *world) {
		p, card := w.undoable()
		w.pressesAsAStranger(fay, card, "Undo", "Only members of support")
		undo, undoCard := w.asksToUndo(p, card)
		w.pressesAndIsTold(cat, card, "Undo", undo)

		w.decides(cat, undoCard, "Reject", "wrong_target", "")
		if again, _ := w.asksToUndo(p, w.reads(p.ID, "which is rejected")); again == undo {
			w.Error("a rejected undo bars another")
		}
		w.wantWrites("Oak Lane")
	}, onSlack)
}

func TestAnUndoNeverOverwritesALaterChange(t *testing.T) {
	t.Parallel()
	changeSince := func(s *registerState) { s.record.set("Birch Road") }
	t.Run("before it is asked for", func(t *testing.T) {
		onTheRegister(t, func(w *world) {
			_, card := w.undoable()
			w.register.change(changeSince)
			w.pressesAndIsTold(bob, card, "Undo", "It cannot be undone, because the target has changed since the action ran.", "Nothing was overwritten")
			w.wantWrites("Oak Lane")
		}, onSlack)
	})
	t.Run("before it is approved", func(t *testing.T) {
		onTheRegister(t, func(w *world) {
			p, card := w.undoable()
			undo, undoCard := w.asksToUndo(p, card)
			w.register.change(changeSince)
			w.presses(cat, undoCard, "Approve and set")
			w.reads(undo, "Revoked", "has changed since")
			w.wantWrites("Oak Lane")
		}, onSlack)
	})
}

func TestUndoIsOfferedOnlyInTimeAndNeverForTheIrreversible(t *testing.T) {
	onTheRegister(t, func(w *world) {
		if card := w.reads(w.approved(email).ID, "Executed"); slices.Contains(card.buttons, "Undo") {
			w.Errorf("a sent e-mail offers %q", card.buttons)
		}
		_, card := w.undoable()
		w.clock.Advance(25 * time.Hour)
		w.pressesAndIsTold(bob, card, "Undo", "no longer")
		w.wantWrites("Oak Lane")
	}, onSlack)
}

func TestAnEditCannotMoveAnUndoToAnotherResource(t *testing.T) {
	editable := func(w *world) {
		withPolicy("    button: Approve and set\n", "    button: Approve and set\n    editable: [name]\n")(w)
	}
	onTheRegister(t, func(w *world) {
		undo, card := w.asksToUndo(w.undoable())
		w.wantText("the form's answer", w.edits(cat, card, map[string]string{"arg_0": "eve"}), "must stay on the resource")
		w.reads(undo, "Needs approval")
	}, onSlack, editable)
}
