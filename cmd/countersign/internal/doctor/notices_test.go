package doctor_test

import (
	"testing"

	"github.com/countersign-bot/countersign/adapters/email/emailtest"
	"github.com/countersign-bot/countersign/store/storetest"
)

func TestNoticesAreCheckedAndNoneIsSent(t *testing.T) {
	mailpit := emailtest.Reserve(t)
	w := newWorld(t, storetest.SQLite(t))
	w.policy += "oversight: {group: audit}\n"
	w.edit("groups:\n", "groups:\n  audit: {members: [ann]}\n")
	w.want("groups.audit: nothing tells this group")

	w.edit("audit: {", "audit: {notify: [email, pager], ")
	w.want(`policy.yaml:4: groups.audit.notify: needs a mail server`, `"pager"`)

	w.settings += "smtp: {url: 'smtp://" + mailpit.SMTP + "', from: gate@example.com}\n"
	w.settings += "notifiers: {pager: {url: '" + w.worker.URL + "/canary?sig=canary', json: {a: ['{{ text }}']}}}\n"
	w.want("people.ann: is in a group that is notified by e-mail", "smtp: smtp://"+mailpit.SMTP)

	mailpit.Start()
	w.edit("ann: {", "ann: {email: ann@example.com, ")
	w.want()
	if inbox := mailpit.Inbox("ann@example.com"); len(inbox) > 0 {
		t.Errorf("it sent %+v", inbox)
	}

	sound := w.settings
	for _, c := range []struct{ old, replacement, fault string }{
		{"{{ text }}", "{{ args }}", "notifiers.pager.json.a[0]: {{ args }} is not a placeholder"},
		{"smtp://", "smtp://gate:canary@", "smtp.url: must not hold a user name"},
		{"smtp://", "http://", "smtp.url: must be smtp://HOST:PORT"},
		{"from: gate@example.com", "from: gate", "smtp.from: must be one e-mail address"},
		{"from:", "username: gate, from:", `"password" is missing`},
		{"pager: {url: 'http://127.0.0.1", "pager: {url: 'http://pager.invalid", "notifiers.pager.url: must start with https://"},
		{"notifiers: {pager", "notifiers: {email", "stands for the mail server"},
	} {
		w.settings = sound
		w.edit(c.old, c.replacement)
		w.want(c.fault)
	}
}
