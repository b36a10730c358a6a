package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
)

func TestAReplicaStopsWritingOnceANewerProgramHasMigrated(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, email)
		entries := w.db.Count(w, "SELECT count(*) FROM audit_entries")
		w.db.Exec(w, "INSERT INTO countersign_migrations VALUES (9999)")

		w.wantProblem(w.post(deploy), http.StatusServiceUnavailable)
		w.answered(ann, card, "Approve and send", "could not confirm")
		w.inTime("it says why", func() bool {
			ready := w.call("", http.MethodGet, "/readyz", "")
			return ready.status == http.StatusServiceUnavailable && strings.Contains(ready.body, "a newer Countersign has migrated")
		})
		w.wantState(p.ID, client.Pending)
		if w.db.Count(w, "SELECT count(*) FROM audit_entries") != entries {
			w.Error("it went on writing")
		}
		w.wantEffects(0)
	})
}
