package e2e

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot/gate"
	"github.com/countersign-bot/countersign/bot/signin"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/offline"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

// operate acts as the operator's commands do, beside the running server.
func (w *world) operate(work func(signin.Operator) error) error {
	loaded, err := settings.Load(w.writeFiles())
	w.must(err)
	return offline.Do(w.Context(), loaded, w.clock, func(config gate.Config) error { return work(gate.Operator(config)) })
}

func (w *world) invite(person string) (link string) {
	w.Helper()
	w.must(w.operate(func(o signin.Operator) error {
		invitation, err := o.Invite(w.Context(), person)
		link = invitation.Link
		return err
	}))
	return link
}

// invited returns a guest who has accepted an invitation and added a passkey.
func (w *world) invited(person string) (guest, *device) {
	w.Helper()
	g, d := w.guest(), newDevice()
	w.wantLetThrough(g.accept(w.invite(person)))
	w.wantLetThrough(g.add(d))
	return g, d
}

func (w *world) wantLetThrough(r reply) {
	w.Helper()
	if r.status != http.StatusSeeOther {
		w.Fatalf("got %d:\n%s", r.status, r.body)
	}
}

// wantTurnedAway checks the page, and that the trail ends with the refusal.
func (w *world) wantTurnedAway(r reply, text, ground string) {
	w.Helper()
	refusals := w.entriesOf(store.EventRefused)
	if r.status != http.StatusForbidden || len(refusals) == 0 || refusals[len(refusals)-1].Codes[0] != ground {
		w.Fatalf("got %d and the refusals %+v, want 403 and %s", r.status, refusals, ground)
	}
	w.wantText("the refusal", r.body, text)
}

func (w *world) entriesOf(event store.Event) (entries []store.Entry) {
	for entry, err := range w.records().Audit(w.Context()) {
		w.must(err)
		if entry.Event == event {
			entries = append(entries, entry)
		}
	}
	return entries
}

func TestAnInvitationWorksOnceForADayAndAddsOnePasskey(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		replaced, link, late := w.invite("ann"), w.invite("ann"), w.invite("bob")
		g := w.guest()
		if page := g.send(link, nil); page.status != http.StatusOK || g.signedIn() {
			w.Fatalf("opening the link gave %d, or signed the guest in", page.status)
		}
		w.wantTurnedAway(g.accept(replaced), "a newer one may have replaced it", "unknown_invitation")
		w.wantLetThrough(g.accept(link))
		w.wantText("the page", g.send("/passkeys", nil).body, "<bdi>ann</bdi>", "You can also review without one")
		w.wantTurnedAway(w.guest().accept(link), "already used", "used_invitation")

		phone := newDevice()
		phone.unverified = true
		w.wantTurnedAway(g.add(phone), "did not verify you", "bad_credential")
		phone.unverified = false
		copied := w.guest()
		public := &url.URL{Scheme: "https", Host: keysHost}
		copied.jar.SetCookies(public, g.jar.Cookies(public))
		w.wantLetThrough(g.add(phone))
		w.wantTurnedAway(copied.add(newDevice()), "a new invitation", "no_proof")

		added := w.entriesOf(store.EventPasskeyAdded)
		if len(added) != 1 || added[0].Passkey.Person != "ann" || !slices.Equal(added[0].Passkey.PublicKey, phone.publicKey()) {
			w.Errorf("the trail has %+v", added)
		}
		w.slack.WaitMessage(security, string(phone.fingerprint()))

		w.clock.Advance(24 * time.Hour)
		w.wantTurnedAway(w.guest().accept(late), "has expired", "expired_invitation")
		err := w.operate(func(o signin.Operator) error { _, err := o.Invite(w.Context(), "nobody"); return err })
		if err == nil || !strings.Contains(err.Error(), `"nobody"`) {
			w.Errorf("inviting a stranger gave %v", err)
		}
	}, withPasskeyAddress)
}

func TestAPasskeySignsInOnlyWithAFreshAnswerForThisSite(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		if page := w.guest().send("/", nil); strings.Contains(page.body, "passkey") {
			w.Error("passkeys are offered before anybody has one")
		}
		_, phone := w.invited("ann")
		g := w.guest()
		w.wantText("the page", g.send("/history", nil).body, "Sign in with a passkey", `value="/history"`)

		w.wantTurnedAway(g.signIn(newDevice()), "not known here", "unknown_passkey")
		for _, spoil := range []func(*device){
			func(d *device) { d.origin = "https://evil.example.com" },
			func(d *device) { d.unverified = true },
			func(d *device) { d.key = newDevice().key },
		} {
			spoilt := *phone
			spoil(&spoilt)
			w.wantTurnedAway(g.signIn(&spoilt), "does not fit this request", "bad_assertion")
		}
		late := g.ceremony("/passkey-sign-in", phone.get)
		w.clock.Advance(10 * time.Minute)
		w.wantTurnedAway(g.send("/passkey-sign-in", late), "has expired", "stale_challenge")
		if g.signedIn() {
			w.Fatal("a refused guest is signed in")
		}

		answer := g.ceremony("/passkey-sign-in", phone.get)
		answer.Set("next", "//evil.example.com")
		if w.db.IsPostgres() {
			w.start() // another replica takes the answer
		}
		if to := g.send("/passkey-sign-in", answer).header.Get("Location"); to != "/" || !g.signedIn() {
			w.Fatalf("the sign-in led to %q", to)
		}
		w.wantTurnedAway(w.guest().send("/passkey-sign-in", answer), "already used", "stale_challenge")

		phone.counter = 5
		w.wantLetThrough(g.signIn(phone))
		w.wantTurnedAway(w.guest().signIn(phone), "may have been copied", "cloned_passkey")
	}, withPasskeyAddress)
}

func TestOnlyAPasskeyThatWasJustUsedChangesPasskeys(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		g, phone := w.invited("ann")
		bobsBrowser, bobs := w.invited("bob")
		w.wantTurnedAway(g.remove(bobs), "no such passkey", "unknown_passkey")
		w.wantTurnedAway(g.add(bobs), "added before", "known_passkey")
		forBob := bobsBrowser.ceremony("/passkeys/options", newDevice().create)
		w.wantTurnedAway(g.submit("/passkeys", forBob), "does not fit", "bad_credential")

		fromChat := w.guest()
		w.wantLetThrough(fromChat.accept(w.command(ann, "console", "works once").Links[0]))
		w.wantTurnedAway(fromChat.add(newDevice()), "Only a passkey", "no_proof")
		w.wantTurnedAway(fromChat.remove(phone), "Only a passkey", "no_proof")
		w.clock.Advance(10 * time.Minute)
		w.wantTurnedAway(g.add(newDevice()), "Use a passkey", "no_proof")

		laptop, elsewhere := newDevice(), w.guest()
		w.wantLetThrough(elsewhere.signIn(phone))
		w.wantLetThrough(g.signIn(phone))
		w.wantLetThrough(g.add(laptop))
		w.wantLetThrough(g.remove(phone))
		if !g.signedIn() || elsewhere.signedIn() {
			w.Error("a removal must end the sessions of that passkey, and no others")
		}
		w.wantTurnedAway(w.guest().signIn(phone), "was removed", "removed_passkey")
		w.wantTurnedAway(g.add(phone), "added before", "known_passkey")

		w.must(w.operate(func(o signin.Operator) error { _, err := o.Replace(w.Context(), "ann"); return err }))
		if g.signedIn() || fromChat.signedIn() || !bobsBrowser.signedIn() {
			w.Error("a replacement must end that person's sessions, and no others")
		}
		w.wantTurnedAway(w.guest().signIn(laptop), "was removed", "removed_passkey")
		w.inTime("the server posts the operator's notice", func() bool { return w.oversightNotices("from the command line") == 1 })
	}, withPasskeyAddress)
}

func TestSomeoneWhoLeavesThePolicyCannotSignIn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, storetest.SQLite(t), withPasskeyAddress)
	original := w.policy
	withPolicy("people:\n", "people:\n  tim: {}\n")(w)
	withPolicy("groups:\n", "groups:\n  temps: {members: [tim]}\n")(w)
	w.start()
	_, phone := w.invited("tim")
	link := w.invite("tim")

	w.restart(func(w *world) { w.policy = original })
	w.wantTurnedAway(w.guest().signIn(phone), "no longer under people", "not_listed")
	w.wantTurnedAway(w.guest().accept(link), "no longer under people", "not_listed")
}

func TestAStrangerCannotFillTheTrail(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		link := w.invite("ann")
		w.wantLetThrough(w.guest().accept(link))
		g := w.guest()
		g.accept("/sign-in/GUESS")
		if refusals := w.entriesOf(store.EventRefused); len(refusals) != 1 || refusals[0].Codes[0] != "bad_ticket" {
			w.Errorf("a wrong link from chat left %+v", refusals)
		}
		for range 15 {
			g.accept("/invitation/GUESS")
			g.send("/passkey-sign-in", url.Values{"credential": {"{"}})
		}
		if refusals := w.entriesOf(store.EventRefused); len(refusals) != 20 || !slices.Contains(refusals[19].Codes, "last_today") {
			w.Errorf("the trail has %d refusals", len(refusals))
		}
		w.wantTurnedAway(g.accept(link), "already used", "used_invitation")
		w.clock.Advance(24 * time.Hour)
		w.wantTurnedAway(g.accept("/invitation/GUESS"), "not known here", "unknown_invitation")
	}, withPasskeyAddress)
}

func TestARestoreEndsInvitationsAndSuspendsPasskeys(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		g, phone := w.invited("ann")
		link := w.invite("bob")
		w.opsGoBackTo(w.opsBackUp(), time.Minute, 0)

		w.wantTurnedAway(w.guest().accept(link), "not known here", "unknown_invitation")
		w.wantTurnedAway(g.signIn(phone), "suspended", "suspended_passkey")
		confirm := func(o signin.Operator) error {
			return o.Confirm(w.Context(), []store.KeyFingerprint{phone.fingerprint()})
		}
		w.must(w.operate(confirm))
		w.wantLetThrough(g.signIn(phone))
		w.wantLetThrough(g.remove(phone))
		if err := w.operate(confirm); err == nil {
			w.Error("a removed passkey was confirmed")
		}
	}, withPasskeyAddress)
}

func TestTwoSignInsThroughTheIssuerCanBeUnderWayAtOnce(t *testing.T) {
	t.Parallel()
	w := oidcWorld(t, storetest.SQLite(t), "userinfo")
	w.start()
	v := w.oidcVisitor("ann@example.com")
	for range 10 {
		v.leave("/")
	}
	first, second := v.leave("/history"), v.leave("/limits")
	public := &url.URL{Scheme: "https", Host: strings.TrimPrefix(oidcPublic, "https://")}
	if cookies := v.jar.Cookies(public); len(cookies) != 5 {
		t.Errorf("the browser holds %d cookies, want its mark and four sign-ins", len(cookies))
	}
	for _, tab := range []struct{ at, wanted string }{{first, "/history"}, {second, "/limits"}} {
		if landing := v.get(v.atIssuer(tab.at)).header.Get("Location"); landing != tab.wanted {
			t.Errorf("landed on %q, want %q", landing, tab.wanted)
		}
	}
}

func (u *upgrade) nobodyHasAPasskey() {
	keys, err := u.records().Passkeys(u.Context())
	u.must(err)
	if invitations := u.db.Count(u, "SELECT count(*) FROM invitations"); len(keys) > 0 || invitations != 0 {
		u.Errorf("there are %d passkeys and %d invitations", len(keys), invitations)
	}
}
