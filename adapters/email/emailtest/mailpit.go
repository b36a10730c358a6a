// Package emailtest runs the real Mailpit on loopback, for tests that send e-mail.
package emailtest

import (
	"net/http"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/store/storetest"
)

// Mailpit is a mail server that keeps whatever it is sent.
type Mailpit struct {
	// SMTP is the host and port that take mail.
	SMTP string
	// URL is the address of its pages. A mail is shown at /view/ID.
	URL string

	t       *testing.T
	program string
	pages   string
	flags   []string
}

// Mail is one message, as Mailpit has parsed it.
type Mail struct {
	ID, MessageID       string
	From                Address
	To, Cc, Bcc         []Address
	Subject, Text, HTML string
}

// Address is a sender or a recipient.
type Address struct{ Name, Address string }

// Start runs Mailpit with any further flags, until the test ends.
func Start(t *testing.T, flags ...string) *Mailpit {
	t.Helper()
	m := Reserve(t, flags...)
	m.Start()
	return m
}

// Reserve returns a Mailpit that has its addresses, and is down until it is started.
func Reserve(t *testing.T, flags ...string) *Mailpit {
	t.Helper()
	m := &Mailpit{t: t, program: storetest.Program(t, "mailpit"), SMTP: storetest.Address(t)}
	m.pages = storetest.Address(t)
	m.URL = "http://" + m.pages
	// By default it listens on every interface, asks GitHub for its latest version, and looks up each client's name.
	m.flags = append([]string{
		"--smtp", m.SMTP, "--listen", m.pages, "--disable-version-check", "--smtp-disable-rdns",
		"--block-remote-css-and-fonts", "--database", t.TempDir() + "/mailpit.db",
	}, flags...)
	return m
}

// Start runs it until the test ends.
func (m *Mailpit) Start() {
	m.t.Helper()
	storetest.Serve(m.t, m.program, m.flags, m.SMTP, m.pages)
}

// Inbox returns the mail that has reached the address so far, oldest first.
func (m *Mailpit) Inbox(address string) []Mail {
	m.t.Helper()
	var list struct {
		Messages []Mail `json:"messages"`
	}
	m.get("/api/v1/messages?limit=500", &list)

	var inbox []Mail
	for _, mail := range slices.Backward(list.Messages) {
		recipients := slices.Concat(mail.To, mail.Cc, mail.Bcc)
		if slices.ContainsFunc(recipients, func(to Address) bool { return to.Address == address }) {
			m.get("/api/v1/message/"+mail.ID, &mail)
			inbox = append(inbox, mail)
		}
	}
	return inbox
}

func (m *Mailpit) get(path string, into any) {
	m.t.Helper()
	request, err := http.NewRequestWithContext(m.t.Context(), http.MethodGet, m.URL+path, nil)
	if err != nil {
		m.t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		m.t.Fatal(err)
	}
	defer response.Body.Close()
	if err := json.UnmarshalRead(response.Body, into); err != nil {
		m.t.Fatalf("Mailpit answered %s with %s: %v", path, response.Status, err)
	}
}
