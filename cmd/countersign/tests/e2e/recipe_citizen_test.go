package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
)

const (
	citizenOldAddress, citizenNewAddress, citizenLaterAddress = "4 Mill Lane", "12 Quay Street", "9 Orchard Row"

	citizenBirthDate = "1961-04-12" // in the record, and not kept by the policy
	citizenRequest   = `{"action": "citizen.change-address", "args": {"citizen": "100200300", "address": "` + citizenNewAddress + `"}}`
)

func TestCitizenRecipeChangesAnAddressAndUndoesIt(t *testing.T) {
	onRecipe(t, "citizen-record", newCitizenAPI, func(w *world, register *citizenAPI) {
		p, card := w.ask(recipeChannel, citizenRequest)
		w.wantText("the card", card.Text, citizenOldAddress, citizenNewAddress, "granted")
		w.approve(recipeMaya, card)
		w.recipeWant("the result", string(w.ends(p.ID, client.Verified).Result), `{"version":2}`)
		register.wantAddress(w, citizenNewAddress)

		w.approve(recipeOmar, w.citizenAskUndo(p.ID))
		w.inTime("the address is put back", func() bool { return register.writes() == 2 })
		register.wantAddress(w, citizenOldAddress)
		if strings.Contains(w.slack.Transcript(), citizenBirthDate) {
			w.Error("a field that is not kept reached Slack")
		}
	})
}

func TestCitizenRecipeNeedsConsentWhenProposed(t *testing.T) {
	onRecipe(t, "citizen-record", newCitizenAPI, func(w *world, register *citizenAPI) {
		for _, consent := range []string{"", "withdrawn"} {
			register.locked(func() { register.consent = consent })
			w.wantText("the denial", w.wantState(w.propose(citizenRequest).ID, client.Denied).Message, "consent")
		}
		w.stopAll()
		w.wantMessages(recipeChannel, 0)
		register.wantAddress(w, citizenOldAddress)
	})
}

func TestCitizenRecipeNeedsConsentAgainAtDispatch(t *testing.T) {
	onRecipe(t, "citizen-record", newCitizenAPI, func(w *world, register *citizenAPI) {
		p := w.recipeHeldBack(&register.recipeService, citizenRequest)
		register.locked(func() { register.consent = "withdrawn" })

		w.wantText("the message", w.ends(p.ID, client.Revoked).Message, "does not consent")
		w.stopAll()
		register.wantAddress(w, citizenOldAddress)
	})
}

func TestCitizenRecipeRefusesAnUndoAfterALaterChange(t *testing.T) {
	onRecipe(t, "citizen-record", newCitizenAPI, func(w *world, register *citizenAPI) {
		p := w.ends(w.recipeApproved(citizenRequest).ID, client.Verified)
		register.locked(func() { register.move(citizenLaterAddress) })

		w.answered(recipeMaya, w.citizenUndoableCard(p.ID), "Undo", "changed")
		w.stopAll()
		register.wantAddress(w, citizenLaterAddress)
	})
}

func TestCitizenRecipeStopsAnUndoThatALaterChangeOvertakes(t *testing.T) {
	onRecipe(t, "citizen-record", newCitizenAPI, func(w *world, register *citizenAPI) {
		p := w.ends(w.recipeApproved(citizenRequest).ID, client.Verified)
		card := w.citizenAskUndo(p.ID)
		register.locked(func() { register.move(citizenLaterAddress) })

		w.approve(recipeOmar, card)
		w.inTime("the undo's card says that it is revoked", func() bool {
			return w.slack.Messages(recipeChannel)[1].Contains("Revoked")
		})
		w.stopAll()
		register.wantAddress(w, citizenLaterAddress)
	})
}

func (w *world) citizenUndoableCard(id string) slacktest.Message {
	w.Helper()
	return w.card(recipeChannel, id, "Executed and verified")
}

// citizenAskUndo has Maya ask for an undo, and returns its card.
func (w *world) citizenAskUndo(id string) slacktest.Message {
	w.Helper()
	w.answered(recipeMaya, w.citizenUndoableCard(id), "Undo")
	w.inTime("the undo has a card", func() bool { return len(w.slack.Messages(recipeChannel)) == 2 })
	return w.slack.Messages(recipeChannel)[1]
}

// citizenAPI stands in for the register that the recipe describes, with one citizen.
// It leaves consent to its callers, so that only the policy stands in the way.
type citizenAPI struct {
	recipeService
	address string
	version int
	consent string // empty if it was never given
}

func newCitizenAPI() *citizenAPI {
	c := &citizenAPI{address: citizenOldAddress, version: 1, consent: "granted"}
	c.refuseKey = func(*http.Request) (int, any) { return citizenError(http.StatusUnauthorized) }
	c.route("GET /citizens/100200300", c.getRecord)
	c.route("PATCH /citizens/100200300", c.patchRecord)
	c.route("GET /citizens/100200300/consents/address", c.getConsent)
	return c
}

func citizenError(status int) (int, any) {
	return status, recipeObject{"title": http.StatusText(status)}
}

func (c *citizenAPI) getRecord(*http.Request) (int, any) {
	return http.StatusOK, recipeObject{"address": c.address, "born": citizenBirthDate, "version": c.version}
}

func (c *citizenAPI) getConsent(*http.Request) (int, any) {
	if c.consent == "" {
		return citizenError(http.StatusNotFound)
	}
	return http.StatusOK, recipeObject{"status": c.consent}
}

func (c *citizenAPI) patchRecord(r *http.Request) (int, any) {
	var change struct{ Address string }
	switch match := r.Header.Get("If-Match"); {
	case match == "":
		return citizenError(http.StatusPreconditionRequired)
	case match != fmt.Sprintf(`"%d"`, c.version):
		return citizenError(http.StatusPreconditionFailed)
	case !recipeDecode(r, &change) || change.Address == "":
		return citizenError(http.StatusBadRequest)
	}
	c.move(change.Address)
	return c.getRecord(r)
}

func (c *citizenAPI) move(address string) {
	c.address = address
	c.version++
}

func (c *citizenAPI) wantAddress(w *world, want string) {
	w.Helper()
	c.locked(func() { w.recipeWant("the address", c.address, want) })
}
