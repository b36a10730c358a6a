package e2e

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
)

const (
	invoice, swappedInvoice = "%PDF-1.4\nPay into account 1111", "%PDF-1.4\nPay into account 9999"

	sendInvoice = `{"action": "invoice.send", "args": {"name": "invoice.pdf"}}`
	invoiceFact = "\n    facts: {file: {executor: files, path: '/{{ args.name }}', keep: [sha256]}}"
)

var withInvoices = withPolicy("\nactions:\n", `
actions:
  invoice.send:
    tier: communicate
    schema: {type: object, required: [name], properties: {name: {type: string}, content: {type: string, contentEncoding: base64}}}
    resource: customer/dana
    button: Approve and send
    execute: {executor: target}
`)

func withInvoiceFact(w *world) { withPolicy("customer/dana", "customer/dana"+invoiceFact)(w) }

func hexDigest(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// addFiles adds an executor that facts can be read from, and restarts.
func (w *world) addFiles(serve http.HandlerFunc, changes ...option) {
	files := httptest.NewServer(serve)
	w.Cleanup(files.Close)
	w.settings += fmt.Sprintf("  files: {url: %q, timeout: 10m, headers: {X-Key: key-of-the-files}}\n", files.URL)
	w.restart(changes...)
}

func TestAnAttachmentThatChangesUnderItsNameVoidsTheApproval(t *testing.T) {
	t.Parallel()
	t.Run("held by the target", func(t *testing.T) {
		onEachDatabase(t, func(w *world) {
			path := filepath.Join(w.TempDir(), "invoice.pdf")
			w.must(os.WriteFile(path, []byte(invoice), 0o600))
			w.addFiles(func(rw http.ResponseWriter, _ *http.Request) {
				content, _ := os.ReadFile(path)
				fmt.Fprintf(rw, `{"sha256": %q}`, hexDigest(string(content)))
			}, withInvoiceFact)

			p := w.approveWhileBusy(support, sendInvoice, ann)
			w.card(support, p.ID, hexDigest(invoice))
			w.stopAll()
			w.must(os.WriteFile(path, []byte(swappedInvoice), 0o600))
			w.target.setBusy(false)
			w.start()

			next := w.wantState(w.ends(p.ID, client.Superseded).SupersededBy, client.Pending)
			w.card(support, next.ID, "invoice.pdf", hexDigest(swappedInvoice))
			w.wantEffects(0)
		}, withInvoices)
	})
	t.Run("sent as an argument", func(t *testing.T) {
		args := func(content string) string {
			return fmt.Sprintf(`{"name": "invoice.pdf", "content": %q}`, base64.StdEncoding.EncodeToString([]byte(content)))
		}
		onEachDatabase(t, func(w *world) {
			p := w.propose(`{"action": "invoice.send", "args": ` + args(invoice) + `}`)
			w.inTime("the file is attached", func() bool { return w.card(support, p.ID).Buttons[0] == "Approve and send" })
			w.inTime("it is approved", func() bool { // the button shows a moment before that is on record
				w.approve(ann, w.card(support, p.ID, hexDigest(invoice)))
				return w.get(p.ID).State == client.Approved
			})

			w.wantProblem(w.claim(p.ID, args(swappedInvoice)), http.StatusConflict, "not the arguments")
			next := w.wantState(w.propose(`{"action": "invoice.send", "args": `+args(swappedInvoice)+`}`).ID, client.Pending)
			w.card(support, next.ID, hexDigest(swappedInvoice))
			w.proposal(w.claim(p.ID, args(invoice)), http.StatusOK)
			w.wantEffects(0)
		}, withInvoices, withPolicy("send\n    execute: {executor: target}", "send\n    execute: caller"))
	})
}

func TestAClickThatOvertakesAReloadGetsASuccessorWithTheNewFact(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		var reads atomic.Int32
		w.addFiles(func(rw http.ResponseWriter, _ *http.Request) {
			if reads.Add(1) == 1 { // that of the check which follows the reload
				<-w.Context().Done()
			}
			fmt.Fprintf(rw, `{"sha256": %q}`, hexDigest(invoice))
		})
		p, card := w.ask(support, sendInvoice)
		w.save(w.replica, withInvoiceFact)
		w.hangUp()
		w.eventually("the check is held up", func() bool { return reads.Load() == 1 })

		w.answered(ann, card, "Approve and send", "replaces it")
		next := w.wantState(w.wantState(p.ID, client.Superseded).SupersededBy, client.Pending)
		w.approve(ann, w.card(support, next.ID, hexDigest(invoice)))
		w.ends(next.ID, client.Executed)
		if sent := w.wantEffects(1)[0]; sent.ID != next.ID {
			w.Errorf("the executor got %s, want the successor", sent.ID)
		}
	}, withInvoices)
}
