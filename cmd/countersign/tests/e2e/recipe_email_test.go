package e2e

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
)

const emailRequest = `{"action": "email.send", "args": {"to": "dana@example.com", "subject": "Your \"order\"", "text": "It has shipped.\nRegards"}}`

func TestEmailRecipeSendsOnce(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]recipeFault{"with a reply": recipeNoFault, "with the reply lost": recipeLostReply} {
		t.Run(name, func(t *testing.T) {
			onRecipe(t, "email-api", newEmailAPI, func(w *world, resend *emailAPI) {
				resend.failNextWrite(fault)
				p := w.ends(w.recipeApproved(emailRequest).ID, client.Executed)
				w.recipeWant("the result", string(p.Result), `{"id":"email-1"}`)
				w.emailWantKeyHidden(p.ID)

				want := []emailMessage{{From: "Helpdesk <help@example.com>", To: "dana@example.com", Subject: `Your "order"`, Text: "It has shipped.\nRegards"}}
				resend.locked(func() { w.recipeWant("the mail", resend.sent, want) })
			})
		})
	}
}

func TestEmailRecipeHidesAKeyThatTheServiceQuotes(t *testing.T) {
	onRecipe(t, "email-api", newEmailAPI, func(w *world, resend *emailAPI) {
		resend.locked(func() { resend.keyRevoked = true })
		p := w.ends(w.recipeApproved(emailRequest).ID, client.Failed)
		w.card(recipeChannel, p.ID, "403")
		w.emailWantKeyHidden(p.ID)
	})
}

// emailWantKeyHidden stops the server, so that the log and the chat are complete.
func (w *world) emailWantKeyHidden(id string) {
	w.Helper()
	reply := w.call(helperToken, http.MethodGet, "/v1/proposals/"+id, "")
	w.stopAll()
	for place, text := range map[string]string{"the agent's reply": reply.body, "Slack": w.slack.Transcript(), "the log": w.log.String()} {
		if strings.Contains(text, recipeKey) {
			w.Errorf("the key is in %s:\n%s", place, text)
		}
	}
}

// emailAPI stands in for Resend.
type emailAPI struct {
	recipeService
	sent  []emailMessage
	byKey map[string]int // indexes of sent
}

type emailMessage struct {
	From, To, Subject, Text string
	CC                      []string
}

func newEmailAPI() *emailAPI {
	e := &emailAPI{byKey: map[string]int{}}
	e.refuseKey = emailRefuseKey
	e.route("POST /emails", e.send)
	return e
}

func emailError(status int, name, message string) (int, any) {
	return status, recipeObject{"name": name, "message": message}
}

// emailRefuseKey quotes the key, which Resend does not, but a careless service or a proxy might.
func emailRefuseKey(r *http.Request) (int, any) {
	key, given := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !given {
		return emailError(http.StatusUnauthorized, "missing_api_key", "there is no key")
	}
	return emailError(http.StatusForbidden, "invalid_api_key", "the key "+key+" is invalid")
}

func (e *emailAPI) send(r *http.Request) (int, any) {
	var message emailMessage
	key := r.Header.Get("Idempotency-Key")
	i, repeated := e.byKey[key]
	switch {
	case !recipeDecode(r, &message):
		return emailError(http.StatusBadRequest, "validation_error", "a field is invalid")
	case message.From == "" || message.To == "" || message.Subject == "" || message.Text == "":
		return emailError(http.StatusUnprocessableEntity, "missing_required_field", "a field is missing")
	case len(key) > 256:
		return emailError(http.StatusBadRequest, "invalid_idempotency_key", "the key is too long")
	case key == "" || !repeated:
		i = len(e.sent)
		e.sent, e.byKey[key] = append(e.sent, message), i
	case !reflect.DeepEqual(message, e.sent[i]):
		return emailError(http.StatusConflict, "invalid_idempotent_request", "the key was used for other mail")
	}
	return http.StatusOK, recipeObject{"id": fmt.Sprint("email-", i+1)}
}
