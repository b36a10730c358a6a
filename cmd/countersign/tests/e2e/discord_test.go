package e2e

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
)

const oncallRole = "1187654321098765900"

var withRole = withPolicy("members: [ann, bob, cat]", "members: [ann, bob, cat], discord_role: "+oncallRole)

func (w *world) pressInDiscord(user string, on shown, options ...discordtest.Option) discordtest.Ack {
	return w.discord.Press(user, on.native.(discordtest.Message), on.buttons[0], options...)
}

func TestOneReviewSpansBothPlatformsAndOneHumanCountsOnce(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, inDiscord := w.shows(refund(500_000))
		w.decide(fay, w.card(finance, p.ID), "Approve and refund", "checked", "")
		w.pressesAndIsTold(fay, inDiscord, "Approve and refund", "already approved")
		w.decides(ann, inDiscord, "Approve and refund", "checked", "")
		w.reads(p.ID, "Executed")
		w.card(finance, p.ID, "Executed", "Approved by Fay and Ann")
		w.wantEffects(1)
	}, withPolicy("members: [ann, bob, cat]", "members: [ann, fay]"), withDiscord(true), onDiscord)
}

func TestUnlistedAccountsOnTwoPlatformsCannotBeToldApart(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		const stranger = "1187654321098765800"
		w.discord.SetUsers(discordtest.User{ID: stranger, Roles: []string{oncallRole}})
		p, card := w.shows(with(email, `"on_behalf_of": "slack:`+pat+`"`))
		w.must(w.pressInDiscord(stranger, card).Err)
		w.discord.WaitPrivateReply(stranger, "cannot be told apart")
		w.wantState(p.ID, client.Pending)
	}, withRole, withDiscord(false), onDiscord)
}

func TestOnlyRealMembersOfTheServerDecide(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.shows(email)
		for _, refused := range []struct {
			user discordtest.User
			why  string
		}{
			{discordtest.User{ID: "1187654321098765400"}, "Only members of support"}, // as a double, the same as Ann's id
			{discordtest.User{ID: "11", Kind: discordtest.Bot, Roles: []string{oncallRole}}, "Bots never decide"},
			{discordtest.User{ID: "12", Kind: discordtest.Pending, Roles: []string{oncallRole}}, "Only full members"},
		} {
			w.discord.SetUsers(refused.user)
			w.must(w.pressInDiscord(refused.user.ID, card).Err)
			w.discord.WaitPrivateReply(refused.user.ID, refused.why)
		}
		w.wantState(p.ID, client.Pending)

		w.discord.SetUsers(discordtest.User{ID: "13", Roles: []string{oncallRole}})
		w.must(w.pressInDiscord("13", card).Err)
		w.ends(p.ID, client.Executed)
		if by := w.wantEffects(1)[0].ApprovedBy; !slices.Equal(by, []string{"discord:13"}) {
			w.Errorf("approved_by is %q", by)
		}
	}, withRole, withDiscord(true), onDiscord)
}

func TestAForgedClickOnDiscordChangesNothing(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.shows(email)
		for _, forgery := range []discordtest.Option{discordtest.ForgedSignature(), discordtest.OldSignature()} {
			if ack := w.pressInDiscord(discordIDs[ann], card, forgery); ack.Status != http.StatusUnauthorized {
				w.Errorf("a forged click got %d", ack.Status)
			}
		}
		for _, elsewhere := range []discordtest.Option{discordtest.FromGuild("99"), discordtest.InDM()} {
			w.isTold(ann, func() error { return w.pressInDiscord(discordIDs[ann], card, elsewhere).Err })
		}
		w.wantState(p.ID, client.Pending)
		w.wantEffects(0)
	}, withDiscord(false), onDiscord)
}

func TestNoCardIsLostOrDoubledByDiscordsFaults(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]discordtest.Fault{
		"429": discordtest.RateLimited(3 * time.Second), "502 once stored": discordtest.StoredThen(http.StatusBadGateway), "a lost reply": discordtest.DropReply(),
	} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				w.discord.FailNext(discordtest.PostMessage, 1, fault)
				p := w.propose(email)
				w.discord.WaitCalls(discordtest.PostMessage, 1)
				w.clock.Advance(30 * time.Minute) // Discord has forgotten the nonce
				w.inTime("the card is posted", func() bool { return w.get(p.ID).Delivery == "posted" })
				w.presses(ann, w.reads(p.ID), "Approve and send")
				w.reads(p.ID, "Executed")
				w.wantEffects(1)
				if n := len(w.discord.Messages(discordChannel)); n != 1 {
					w.Errorf("there are %d cards", n)
				}
			}, withDiscord(false), onDiscord)
		})
	}
}

func TestASilentGatewayIsReportedAndReplaced(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.shows(email)
		lift := w.discord.Fail(discordtest.OpenConnection, discordtest.Hang())
		w.discord.Silence()
		w.eventually("health reports it", func() bool { return w.call("", http.MethodGet, "/readyz", "").status == http.StatusServiceUnavailable })
		w.wantText("/readyz", w.call("", http.MethodGet, "/readyz", "").body, "discord")

		lift()
		w.inTime("a new connection is up", func() bool { return w.call("", http.MethodGet, "/readyz", "").status == http.StatusOK })
		w.discord.WaitSockets(2, 1)
		w.must(w.pressInDiscord(discordIDs[ann], card, discordtest.Twice()).Err)
		w.ends(p.ID, client.Executed)
		w.wantEffects(1)
	}, withDiscord(true), onDiscord, func(w *world) {
		w.maxSilence = 2 * time.Second
		w.discord.SetHeartbeat(200 * time.Millisecond)
	})
}

func TestDiscordSuggestsOnlyWhatThatPersonMayUse(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		release, mail := w.propose(deploy).ID, w.propose(email).ID
		for _, test := range []struct {
			who, command, option, typed string
			want                        []string
		}{
			{commander, "override", "id", "", []string{release}},
			{commander, "override", "code", "out", []string{"outage"}},
			{commander, "pause", "scope", "db.", []string{"db.drop", "db.rotate"}},
			{ann, "show", "id", "dana", []string{mail}},
			{ann, "override", "id", "", nil},
			{onlooker, "pause", "scope", "", nil},
		} {
			choices := w.discord.Autocomplete(discordIDs[test.who], test.command, map[string]string{test.option: test.typed}, test.option)
			if got := mapped(choices, func(c discordtest.Choice) string { return c.Value }); !slices.Equal(got, test.want) {
				w.Errorf("%+v: got %q", test, got)
			}
		}
	}, withDiscord(true))
}
