package demo

import (
	"embed"
	"html/template"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/countersign-bot/countersign/adapters/console"
	"github.com/countersign-bot/countersign/policy"
)

var (
	//go:embed templates
	templateFiles embed.FS
	templates     = sync.OnceValue(func() *template.Template {
		return template.Must(template.ParseFS(templateFiles, "templates/*.html"))
	})
)

// pages are what the demo adds to the console: the picker, and the view of the target.
type pages struct {
	console *console.Console
	policy  *policy.Policy
	journal *journal
}

func (p pages) showPicker(w http.ResponseWriter, r *http.Request) {
	p.render(w, r, "Pick a sample person", "picker.html", struct {
		Cast                   []role
		InvitePath, ExportPath string
		Policy                 *policy.Policy
	}{cast, invitePath, exportPath, p.policy})
}

// pick signs the visitor in as whichever of the cast they ask to be.
func (p pages) pick(w http.ResponseWriter, r *http.Request) {
	who := policy.Principal(r.PostFormValue("person"))
	if !slices.ContainsFunc(cast, func(candidate role) bool { return candidate.Who == who }) {
		http.Error(w, "That is not one of the sample people.", http.StatusBadRequest)
		return
	}
	p.console.Admit(w, r, who, "/")
}

func (p pages) showTarget(w http.ResponseWriter, r *http.Request) {
	p.render(w, r, "What has reached the target", "target.html", struct {
		Path     string
		Arrivals []arrival
	}{targetPath, p.journal.read()})
}

func (p pages) render(w http.ResponseWriter, r *http.Request, title, name string, view any) {
	var body strings.Builder
	if err := templates().ExecuteTemplate(&body, name, view); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	p.console.Page(w, r, title, template.HTML(body.String()))
}
