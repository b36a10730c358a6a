package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/bot/recent"
)

var idempotentRefunds = withPolicy("[amount, currency]\n    execute: {", "[amount, currency]\n    execute: {idempotent: true, ")

func TestRetryAfterDelaysTheNextCall(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ lostReplies, status int }{
		"a first call": {0, http.StatusTooManyRequests},
		"a resend":     {1, http.StatusTooManyRequests},
		"after a 503":  {0, http.StatusServiceUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				refused, accepted := make(chan time.Time, 1), make(chan time.Time, 1)
				w.target.answerWith(func(rw http.ResponseWriter, o order) {
					switch len(w.target.received()) - c.lostReplies {
					case 0:
						hangUp(rw, o)
					case 1:
						refused <- w.clock.Now()
						rw.Header().Set("Retry-After", "60")
						rw.WriteHeader(c.status)
					case 2:
						accepted <- w.clock.Now()
					}
				})
				w.ends(w.approved(refund(100)).ID, client.Executed)
				w.wantEffects(c.lostReplies + 2)
				if waited := (<-accepted).Sub(<-refused); waited < time.Minute {
					w.Errorf("the next call came after %s", waited)
				}
			}, idempotentRefunds)
		})
	}
}

func TestAResendChecksTheRecordAndTheApproverAgain(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		meanwhile func(*world)
		ground    string
	}{
		"the approval is altered": {func(w *world) {
			w.db.Exec(w, `UPDATE proposals SET progress = replace(progress, 'sha256:', 'sha256:0')`)
		}, "digest_mismatch"},
		"the approver is deactivated": {func(w *world) {
			w.slack.SetUsers(slacktest.User{ID: ann, Kind: slacktest.Deactivated})
		}, "no_authority"},
	} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				w.target.answerWith(hangUp)
				p := w.approved(refund(100))
				w.eventually("the reply is lost", func() bool { return w.get(p.ID).State == client.Indeterminate })
				w.stopAll()
				c.meanwhile(w)
				w.clock.Advance(recent.MaxAge)
				w.start()
				w.ends(p.ID, client.Indeterminate)
				w.wantEffects(1)
				w.wantAudit(p.ID, "proposed", "approved", "reserved", "answered:unknown", "gave_up:"+c.ground)
			}, idempotentRefunds)
		})
	}
}
