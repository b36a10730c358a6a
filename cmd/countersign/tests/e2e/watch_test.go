package e2e

import (
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/store/storetest"
)

func TestADeletedCardBehindALongBacklogComesBack(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("it posts 2,000 cards")
	}
	const oneRound = 2000
	w := newWorld(t, storetest.SQLite(t), supportWith("queue_limit: 5000"), withSettings(helperToken, helperToken+", rate: 5000"))
	w.start()
	w.flood(oneRound)
	w.eventually("the backlog has its cards", func() bool { return w.slack.Calls(slacktest.PostMessage) >= oneRound })
	w.clock.Advance(time.Second)
	last := w.propose(refund(1_000_000))
	w.slack.Delete(w.slack.WaitMessage(finance, last.ID))

	w.clock.Advance(2 * time.Minute)
	w.slack.WaitCalls(slacktest.History, 1)
	w.clock.Advance(2 * time.Minute)
	w.eventually("the card is back", func() bool { return w.count(finance, last.ID) == 1 })
}
