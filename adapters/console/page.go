package console

import (
	"bytes"
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

//go:embed templates static
var files embed.FS

var ownLinks = []Link{
	{"Inbox", "/"}, {"History", "/history"}, {"Reviews", "/reviews"}, {"Limits", "/limits"},
	{"Measures", "/measures"}, {"Policy", "/policy"}, {"Commands", "/commands"},
}

var guestTemplate = parsePage[template.HTML]("guest.html")

// Page writes body inside the console's frame, under title as its heading, with the console's security
// headers. It needs no session. The body is trusted; inline script and style will not run in it, and a form
// in it must be guarded by whoever handles it. It may use these classes:
//
//	panel    a padded box, which may start with an <h2>
//	choices  a <form> or <div> of big <button> or <a> choices, each a <strong> and then a <span class="muted">
//	muted    secondary text
//	box      a <pre> that wraps
//
// An element with id="live" and a data-refresh-url keeps up with the same element of the page at that address.
func (c *Console) Page(w http.ResponseWriter, r *http.Request, title string, body template.HTML) {
	setSecurityHeaders(w.Header())
	guestTemplate.render(c, w, r, http.StatusOK, title, body)
}

// page is a template that puts a Body inside the frame.
type page[Body any] struct{ template func() *template.Template }

// frame is what every page's template is given.
type frame[Body any] struct {
	Title string
	Path  string
	Who   policy.Principal // empty without a session
	CSRF  string           // likewise
	Links []Link
	Body  Body
}

// parsePage leaves the work until the first visit, so that the commands of agents start quickly.
func parsePage[Body any](names ...string) page[Body] {
	return page[Body]{sync.OnceValue(func() *template.Template {
		t := template.New("frame.html").Funcs(template.FuncMap{
			"isolate": isolateRightToLeft, "inset": inset,
			"groupsUnknown": func() string { return card.GroupsUnknown },
		})
		for _, name := range append([]string{"frame.html", "parts.html"}, names...) {
			template.Must(t.ParseFS(files, "templates/"+name))
		}
		return t
	})}
}

// render sends the page whole or not at all: half a card must never stand above a button.
func (p page[Body]) render(c *Console, w http.ResponseWriter, r *http.Request, status int, title string, body Body) {
	s, signedIn := c.sessions.current(r)
	links := c.links
	if signedIn {
		links = slices.Concat(ownLinks, links)
	}
	if s.Proof != (bot.Proof{}) { // a person who has never met passkeys gets no link to them
		links = append(links, Link{"Passkeys", passkeysPath})
	}
	var html bytes.Buffer
	data := frame[Body]{Title: title, Path: r.URL.Path, Who: s.Who, CSRF: s.CSRF, Links: links, Body: body}
	err := p.template().Execute(&html, data)
	if err != nil {
		c.log.ErrorContext(r.Context(), "cannot render a console page", "route", r.Pattern, "error", err)
		http.Error(w, "This page cannot be shown.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // fails only if the visitor has left
}

// show renders what the gate returned, or explains its error.
func (p page[Body]) show(c *Console, w http.ResponseWriter, r *http.Request, title string, body Body, err error) {
	if err != nil {
		c.explain(w, r, c.problemOf(r, err))
		return
	}
	p.render(c, w, r, http.StatusOK, title, body)
}

func (c *Console) serveAsset(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	content, err := fs.ReadFile(files, "static/"+name)
	if err != nil {
		c.explain(w, r, notFound)
		return
	}
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
