package discord_test

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/discord"
	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/recent"
	"github.com/countersign-bot/countersign/policy"
)

func TestAnAgentsTextReadsAsItWasWritten(t *testing.T) {
	w := newWorld(t)
	for i, text := range []string{
		"@everyone <@201> <@&301> <t:1:R>", "[docs](https://x.example) https://x.example/a_b_", `**a** _b_ ||c|| ~~d~~ \`, "# a", "-# a", ">>> a",
	} {
		spans := card.Text{{Style: card.Plain, Text: text}, {Style: card.Strong, Text: text}, {Style: card.Muted, Text: " " + text}}
		rows := []card.Row{{Label: text, Text: card.Text{{Style: card.Literal, Text: text}}}, {Block: text + "\n" + text}, {Text: spans}}
		m := w.post(card.Card{Key: strconv.Itoa(i), Title: text, Sections: []card.Section{{Rows: rows}, {Unverified: true, Rows: rows}}})

		want := strings.ReplaceAll("T: T\nT\nT\nTT T", "T", text)
		if shown := strings.ReplaceAll(m.Text, "\u200b", ""); strings.Count(shown, want) != 2 || len(m.Quotes) != 1 {
			t.Errorf("%q reads as %q, with the quotes %q", text, shown, m.Quotes)
		}
		equal(t, "what is live", len(m.Mentions)+len(m.Markup)+len(m.Unfurls), 0)
	}
}

func TestTheLargestCardThatFitsIsTaken(t *testing.T) {
	w := newWorld(t)
	c := proposal("A")
	for size := 4096; c.Sections == nil || !w.Fits(c); size-- {
		c.Sections = []card.Section{{Rows: []card.Row{{Block: strings.Repeat("x", size)}}}}
	}
	equal(t, "characters shown", strings.Count(w.post(c).Text, "x"), len(c.Sections[0].Rows[0].Block))
}

func TestUpdate(t *testing.T) {
	w := newWorld(t)
	m := w.post(proposal("A"))
	done := card.Card{Key: "A", Title: "Deployed", Tone: card.Success}
	succeeds(t, w.Update(t.Context(), channel, m.ID, done))
	equal(t, "buttons", len(w.fake.WaitMessage(channelID, "Deployed").Buttons), 0)

	w.fake.Delete(m)
	equal(t, "gone", errors.Is(w.Update(t.Context(), channel, m.ID, done), bot.ErrMessageGone), true)
}

func TestOnlyMentionsNotify(t *testing.T) {
	w, c := newWorld(t), proposal("A")
	c.Title, c.Mentions = "<@7> <@&301> @everyone", []string{dana, "202"}
	m := w.post(c)
	equal(t, "mentions", m.Mentions, []string{"@" + dana, "@202"})

	succeeds(t, w.Update(t.Context(), channel, m.ID, proposal("A")))
	equal(t, "the mentions outlast their card", w.fake.Messages(channelID)[0].Contains(dana), false)
}

func TestPostingAgain(t *testing.T) {
	w := newWorld(t)
	for range 3 {
		m := w.post(proposal("A"))
		w.post(proposal("A"))
		equal(t, "messages", len(w.fake.Messages(channelID)), 1)
		w.fake.Delete(m)
	}
}

func TestErrorsSayWhetherTheCallTookEffect(t *testing.T) {
	for name, test := range map[string]struct {
		fault   discordtest.Fault
		refused bool
		pause   time.Duration
		says    string
	}{
		"rate limit":           {fault: discordtest.RateLimited(1500 * time.Millisecond), pause: 1500 * time.Millisecond},
		"proxy's rate limit":   {fault: discordtest.Status(http.StatusTooManyRequests), pause: time.Second},
		"missing permission":   {fault: discordtest.ErrorCode(http.StatusForbidden, 50013), refused: true, says: "Send Messages"},
		"bad token":            {fault: discordtest.Status(http.StatusUnauthorized), refused: true, says: "discord.bot_token"},
		"bad gateway, but did": {fault: discordtest.StoredThen(http.StatusBadGateway), says: "502"},
		"lost reply":           {fault: discordtest.DropReply()},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.fake.Fail(discordtest.PostMessage, test.fault)
			_, err := w.Post(t.Context(), channel, proposal("A"))
			failsSaying(t, err, test.says)

			equal(t, "pause", pauseOf(err), test.pause)
			equal(t, "refused", errors.Is(err, bot.ErrRefused), test.refused)
			equal(t, "calls", w.fake.Calls(discordtest.PostMessage), 1)
		})
	}
}

func TestAnUnreadableTokenIsARefusal(t *testing.T) {
	w := newWorld(t, func(_ *world, config *discord.Config) {
		config.BotToken = func() (string, error) { return "", errors.New("no such file") }
	})
	_, err := w.Post(t.Context(), channel, proposal("A"))
	equal(t, "refused", errors.Is(err, bot.ErrRefused), true)
}

func TestFind(t *testing.T) {
	w := newWorld(t)
	posted := bot.Period{From: w.clock.Now(), To: w.clock.Now()}
	find := func(key string) string {
		id, err := w.Find(t.Context(), channel, key, posted)
		succeeds(t, err)
		return id
	}
	notice, deleted := w.post(card.Card{Key: "notice-1", Title: "Paused"}), w.post(proposal("A"))
	for range 120 {
		w.fake.Imitate(deleted)
	}
	w.fake.Delete(deleted)
	w.clock.Advance(time.Second)

	equal(t, "ours, on the second page", find("notice-1"), notice.ID)
	equal(t, "another bot's", find("A"), "")
	equal(t, "pages read", w.fake.Calls(discordtest.History), 2)

	later := w.post(proposal("B"))
	posted.To = w.clock.Now()
	equal(t, "posted since the reading", find("B"), later.ID)
}

func TestProfile(t *testing.T) {
	w := newWorld(t)
	profile := func(userID string) policy.Profile {
		profile, err := w.Profile(t.Context(), userID, []string{sreRole, "302", discordtest.GuildID})
		succeeds(t, err)
		return profile
	}
	for kind, want := range map[discordtest.Kind]policy.Standing{
		discordtest.Bot: policy.Bot, discordtest.Pending: policy.Outsider, discordtest.TimedOut: policy.Outsider, discordtest.Left: policy.Nobody,
	} {
		id := strconv.Itoa(400 + int(kind))
		w.fake.SetUsers(discordtest.User{ID: id, Kind: kind})
		equal(t, "standing", profile(id).Standing, want)
	}
	equal(t, "a stranger", profile("999"), policy.Profile{Standing: policy.Nobody})

	want := policy.Profile{Name: "Dana", Standing: policy.Member, Groups: []string{sreRole, discordtest.GuildID}}
	equal(t, "a member", profile(dana), want)
	w.fake.SetUsers(discordtest.User{ID: dana})
	equal(t, "a recent answer", profile(dana), want)
	w.clock.Advance(recent.MaxAge)
	equal(t, "roles, asked afresh", profile(dana).Groups, []string{discordtest.GuildID})
}
