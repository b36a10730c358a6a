package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/audit"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/restore"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/server"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

const (
	password     = "hunter2-0f-the-database"
	otherDataKey = "another-data-key-0123456789abcdef"

	keyLine = "data_key: " + storetest.DataKey + "\n"
)

func rotation(password string) string {
	return fmt.Sprintf(`{"action": "db.rotate", "args": {"user": "app", "password": %q}}`, password)
}

var (
	withoutDataKey = withSettings(keyLine, "")
	withoutSecrets = withPolicy("    secret: [password, headers.authorization]\n", "    # no secret\n")
	withSecrets    = withPolicy("    # no secret\n", "    secret: [password]\n")
)

func (w *world) wantNotStored(texts ...string) {
	w.Helper()
	for _, text := range texts {
		if bytes.Contains(w.stored(), []byte(text)) {
			w.Errorf("the database holds %q", text)
		}
	}
}

// startFails returns why a server does not start.
func (w *world) startFails() string {
	w.Helper()
	w.stopAll()
	loaded, err := settings.Load(w.writeFiles())
	if err == nil {
		_, err = server.New(w.Context(), server.Config{Settings: loaded, Clock: w.clock, Log: slog.New(slog.DiscardHandler)})
	}
	if err == nil {
		w.Fatal("the server started")
	}
	return err.Error()
}

func TestASecretIsNeverAtRestInTheClear(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, with(rotation(password), `"why": "it is `+password+`", "session": "`+password+`"`), "Idempotency-Key", "k")
		w.wantNotStored(password)
		if !w.db.IsPostgres() {
			backup, err := os.ReadFile(w.opsBackUp())
			w.must(err)
			if bytes.Contains(backup, []byte(password)) {
				w.Error("the backup holds the secret")
			}
		}

		w.restart()
		w.wantJoined(rotation(password), p.ID)
		w.wantProblem(w.post(with(rotation("another"), `"why": "it is `+password+`"`), "Idempotency-Key", "k"), http.StatusUnprocessableEntity)
		w.approve(ann, card)
		w.ends(p.ID, client.Executed)
		w.wantText("the call", w.wantEffects(1)[0].Args, password)
		w.wantNotStored(password)
	})
}

func TestNothingStoredConfirmsAGuess(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		secret := w.ends(w.approved(rotation("1234")).ID, client.Executed)
		keyed := w.ends(w.propose(with(refund(100), `"session": "chat-7"`), "Idempotency-Key", "ticket-1").ID, client.Executed)
		rejected := w.rejected(refundOn("B-2", 900))
		w.clock.Advance(25 * time.Hour)
		w.sweepsUntil("they are erased", func() bool { return w.erased(secret.ID, keyed.ID, rejected.ID) })
		w.restart()

		args := jsontext.Value(`{"password":"1234","user":"app"}`)
		for _, guess := range []string{
			string(store.RequestKey(policy.Intent{Agent: "helper", Action: "db.rotate", Args: args})),
			string(store.IdempotencyKey("helper", "ticket-1")),
			store.Fingerprint("orders.refund", jsontext.Value(`{"amount":100,"order":"A-1"}`), "", store.Claims{Session: "chat-7"}).Hex(),
			string(store.CooldownKey("helper", "orders.refund", "order/B-2")),
			store.Fingerprint("helper", "chat-7").Hex(),
			policy.DigestOf([]byte("order/a-1")).Hex(),
			policy.DigestOf([]byte(`["orders.refund","A-1"]`)).Hex(),
			policy.DigestOf([]byte("daily\n\"a-1\"")).Hex(),
		} {
			w.wantNotStored(guess[:32])
		}
		w.wantJoined(with(refund(100), `"session": "chat-7"`), keyed.ID, "Idempotency-Key", "ticket-1")
	}, keepingADay, withCounterparty, allowing("args.amount <= 600 && history.idle > duration('0s')", "counts: all"),
		withPolicy("limits:\n  - {name: daily, actions: [orders.refund], sum: args.amount, per: [agent]",
			"limits:\n  - {name: all, window: 1h, max: 99}\n  - {name: daily, actions: [orders.refund], sum: args.amount, per: [args.order]"))
}

func TestADataKeyCanBeRotated(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, rotation(password), "Idempotency-Key", "k")
		w.ends(w.propose(refund(600)).ID, client.Executed)

		withSettings(storetest.DataKey, otherDataKey)(w)
		w.wantText("the error", w.startFails(), "needs a data key", "add it to `data_key`")
		w.restart(withSettings(otherDataKey, "["+otherDataKey+", "+storetest.DataKey+"]"))
		w.restart(withSettings(", "+storetest.DataKey, ""))

		w.wantJoined(rotation(password), p.ID, "Idempotency-Key", "k")
		w.wantState(w.propose(refundOn("2", 600)).ID, client.Pending)
		w.approve(ann, card)
		w.ends(p.ID, client.Executed)
		w.wantText("the call", w.wantEffects(2)[1].Args, password)

		withSettings(otherDataKey, storetest.DataKey)(w)
		w.wantText("the error", w.startFails(), "needs a data key")
	}, allowingSmall)
}

func TestAnArgumentThatBecomesSecretIsEncryptedWhereItIsStored(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.answerWith(func(out http.ResponseWriter, o order) { fmt.Fprint(out, o.Args) })
		p := w.ends(w.approved(with(rotation(password), `"why": "it is `+password+`"`)).ID, client.Executed)
		w.save(w.replica, withSecrets)
		w.inTime("it is encrypted", func() bool { return !bytes.Contains(w.stored(), []byte(password)) })
		w.wantText("the arguments", string(w.get(p.ID).Args), `"user":"app"`, policy.Mask)
		w.wantText("the result", string(w.get(p.ID).Result), `"user":"app"`, policy.Mask)
		w.command(ann, "mark "+p.ID+" incident", "marked")
		w.wantNotStored(password)
		w.trailWant("the trail", w.trailVerify(), true)
	}, withoutSecrets)
}

func TestAnSQLiteFileMakesItsOwnKeyOnceItNeedsOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t, storetest.SQLite(t), withoutDataKey, withoutSecrets, allowingSmall)
	w.start()
	keyFile := store.KeyFile(string(w.db))
	spent := w.ends(w.propose(refund(600), "Idempotency-Key", "k").ID, client.Executed)
	if _, err := os.Stat(keyFile); !errors.Is(err, fs.ErrNotExist) {
		w.Fatalf("with nothing to encrypt, looking for the key gives %v", err)
	}

	w.save(w.replica, withSecrets)
	w.inTime("the key is made", func() bool { _, err := os.Stat(keyFile); return err == nil })
	p, card := w.ask(support, rotation(password))
	w.wantNotStored(password)
	w.wantJoined(refund(600), spent.ID, "Idempotency-Key", "k")
	w.wantState(w.propose(refundOn("2", 600)).ID, client.Pending)

	w.restart(withSettings("slack:", keyLine+"slack:")) // a key in the settings takes over
	w.must(os.Remove(keyFile))
	w.restart()
	w.approve(ann, card)
	w.ends(p.ID, client.Executed)
}

func TestPostgreSQLNeedsAKeyOnlyForSecretsOrRetention(t *testing.T) {
	t.Parallel()
	w := newWorld(t, storetest.Postgres(t), withoutDataKey)
	w.wantText("the error", w.startFails(), "policy.yaml:", "needs `data_key`")
	withoutSecrets(w)
	keyless := w.start()
	first := w.propose(deploy, "Idempotency-Key", "k")

	withSettings("slack:", keyLine+"slack:")(w)
	w.start()
	w.wantJoined(deploy, first.ID, "Idempotency-Key", "k")

	// Its hashes would no longer find anything, and the same key would run twice.
	w.replica = keyless
	w.wantProblem(w.post(deploy, "Idempotency-Key", "k"), http.StatusServiceUnavailable)
	w.inTime("it says why", func() bool { return strings.Contains(w.call("", http.MethodGet, "/readyz", "").body, "data_key") })

	withoutDataKey(w)
	keepingADay(w)
	w.wantText("the error", w.startFails(), "retention: needs `data_key`")
}

func TestAnEncryptedIntentCannotBeMovedOrChanged(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		first, card := w.ask(support, rotation("one"))
		second, _ := w.ask(support, rotation("two"))
		w.db.Exec(w, "UPDATE proposals SET intent = (SELECT intent FROM proposals WHERE id = '"+second.ID+"') WHERE id = '"+first.ID+"'")
		w.approve(ann, card)
		w.ends(first.ID, client.Revoked)
		w.wantEffects(0)
	})
}

func TestABackupWhoseKeyIsLostCanStillBeRestored(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		ran := w.ends(w.approved(rotation(password)).ID, client.Executed)
		waiting, _ := w.ask(support, rotation("another"))
		spent := w.ends(w.propose(refund(600)).ID, client.Executed)
		w.target.answerWith(hangUp)
		w.ends(w.propose(refundOn("lost", 1)).ID, client.Indeterminate)
		lost := w.ends(w.approved(rotation("lost")).ID, client.Indeterminate)

		_, options := w.opsLoseDatabase(w.opsBackUp())
		withSettings(storetest.DataKey, otherDataKey)(w)
		if _, err := w.opsRestore(options); !strings.Contains(fmt.Sprint(err), "--lost-key") {
			w.Fatalf("without the key, the restore gave %v", err)
		}
		done, err := w.opsRestore(restore.Options{LostKey: true})
		if err != nil || len(done.Erased) != 3 {
			w.Fatalf("the restore gave %+v, %v", done, err)
		}

		w.start()
		w.command(sam, "resume", "Nothing is paused")
		w.wantText("the message", w.wantState(ran.ID, client.Executed).Message, "erased")
		w.wantState(waiting.ID, client.Revoked)
		w.wantText("the arguments", string(w.get(spent.ID).Args), "600")
		w.card(support, w.propose(refundOn("2", 600)).ID, `would exceed the limit "daily"`)
		w.card(support, w.propose(refundOn("lost", 2)).ID, "may already have happened")
		w.card(support, w.propose(rotation("again")).ID, lost.ID, "may already have happened")
		w.command(ann, "settle "+lost.ID+" failed", "on record")
		if resource := w.get(lost.ID).Resource; resource != "" {
			w.Errorf("once it is settled, it still names %s", resource)
		}

		archive, err := store.OpenArchive(w.Context(), string(w.db), store.NewDataKey(otherDataKey))
		w.must(err)
		defer archive.Close()
		report, err := audit.Verify(w.Context(), archive, nil, trailQuiet)
		w.must(err)
		w.must(report.Err())
	}, allowingSmall)
}
