package demo

import (
	"bytes"
	"net/http"
	"net/url"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot/gate"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/audit"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/offline"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/store"
)

// signer is the sample person whose approvals need a passkey.
const signer = "treasurer"

// operator does for the visitor what an operator does at the command line.
type operator struct{ settings *settings.Settings }

// invite is `countersign invite`, and then opens the link.
func (o operator) invite(w http.ResponseWriter, r *http.Request) {
	var link *url.URL
	err := offline.Do(r.Context(), o.settings, clockwork.NewRealClock(), func(config gate.Config) error {
		invitation, err := gate.Operator(config).Invite(r.Context(), signer)
		if err == nil {
			link, err = url.Parse(invitation.Link)
		}
		return err
	})
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	http.Redirect(w, r, link.Path, http.StatusSeeOther)
}

// export is `countersign audit export`.
func (o operator) export(w http.ResponseWriter, r *http.Request) {
	archive, err := store.OpenArchive(r.Context(), o.settings.Database)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	defer archive.Close()

	var export bytes.Buffer
	if _, err := audit.Export(r.Context(), archive, audit.Selection{}, audit.JSONL, &export, func(int64) {}); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = export.WriteTo(w) // fails only if the visitor has left
}
