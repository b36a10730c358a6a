package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

func TestTwoReplicasOnDiscordsGatewayHandleEachInteractionOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, storetest.Postgres(t), withDiscord(true), onDiscord)
	w.start()
	w.start()
	choices := w.discord.Autocomplete(discordIDs[commander], "pause", map[string]string{"scope": "db."}, "scope")
	if len(choices) != 2 {
		w.Errorf("the suggestions are %+v", choices)
	}

	approved, card := w.shows(email)
	w.pressesAndIsTold(onlooker, card, "Approve and send", "Only members of support")
	w.presses(ann, card, "Approve and send")
	w.ends(approved.ID, client.Executed)

	rejected, card := w.shows(refund(100))
	w.decides(bob, card, "Reject", "not_needed", "Not this one.")
	w.ends(rejected.ID, client.Rejected)

	w.types(cat, "console", "works once")

	w.wantEffects(1)
	w.wantAudit(approved.ID, "proposed", "refused", "approved", "reserved", "answered")
	w.wantAudit(rejected.ID, "proposed", "rejected")
	w.wantAudit("", "policy_published", string(store.EventTicketIssued))
	for who, want := range map[string]int{onlooker: 1, ann: 0, bob: 0, cat: 1} {
		if replies := w.surface.replies(who); len(replies) != want {
			w.Errorf("%s got %d private replies, want %d: %+v", who, len(replies), want, replies)
		}
	}
	if strings.Contains(w.log.String(), "went unanswered") {
		w.Error("the log reports an unanswered interaction")
	}
}

func TestAReplicaWithoutItsDatabaseLeavesDiscordsClicksToAnother(t *testing.T) {
	t.Parallel()
	db := storetest.Postgres(t)
	proxy := db.Proxy(t)
	w := newWorld(t, proxy.Database, withDiscord(true), onDiscord)
	w.start()
	withSettings(string(proxy.Database), string(db))(w)
	w.db = db
	w.start()
	proxy.Cut()
	defer proxy.Restore()

	p, card := w.shows(email)
	w.decides(ann, card, "Reject", "not_needed", "Not this one.")
	w.ends(p.ID, client.Rejected)
	w.stopAll()
	w.wantAudit(p.ID, "proposed", "rejected")
	if replies := w.surface.replies(ann); len(replies) > 0 {
		w.Errorf("Ann was told %+v", replies)
	}
	// The replica that is cut off cannot know that the other has answered, and Discord turns it away.
	late := func(violation string) bool { return strings.Contains(violation, "takes one callback") }
	if violations := slices.DeleteFunc(w.discord.TakeViolations(), late); len(violations) > 0 {
		w.Errorf("Discord objects: %q", violations)
	}
}

func TestADiscordRequestReplayedToAnotherReplicaDoesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, storetest.Postgres(t), withDiscord(false), onDiscord)
	other := w.start()
	w.start()
	p, card := w.shows(email)
	ack := w.pressInDiscord(discordIDs[ann], card, discordtest.ReplayedTo(other.url+"/discord"))
	if ack.Status != http.StatusConflict {
		w.Errorf("the replay got %d", ack.Status)
	}
	w.ends(p.ID, client.Executed)
	w.wantEffects(1)
	w.wantAudit(p.ID, "proposed", "approved", "reserved", "answered")
}

func TestADiscordClickThatOutlivesItsClaimDoesNotCount(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.shows(email)
		pressed := func(ago time.Duration) error {
			return w.pressInDiscord(discordIDs[ann], card, discordtest.Delayed(ago)).Err
		}
		w.isTold(ann, func() error { return pressed(16 * time.Minute) }, "could not confirm")
		w.wantState(p.ID, client.Pending)

		w.must(pressed(14 * time.Minute))
		w.ends(p.ID, client.Executed)
	}, withDiscord(true), onDiscord)
}
