package slack

import (
	"context"
	"slices"
	"sync"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

// fromHome is the callback id of a form that was opened from the Home tab, which its submission does not say.
const fromHome = "home"

// homeTabs keeps people's Home tabs up to date.
type homeTabs struct {
	gate    Gate
	api     *webAPI
	replies *replies

	mu    sync.Mutex
	stale map[string]bool // by user, while their tab is being published: whether it must be published again
}

func newHomeTabs(gate Gate, api *webAPI, replies *replies) *homeTabs {
	return &homeTabs{gate: gate, api: api, replies: replies, stale: map[string]bool{}}
}

// refresh publishes the user's tab in the background. One user's pages go one at a time, so that an older
// page never replaces a newer one.
func (h *homeTabs) refresh(ctx context.Context, userID string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, busy := h.stale[userID]
	h.stale[userID] = true
	if busy {
		return
	}
	h.replies.start(recipient{userID: userID}, func() (err error) {
		for h.takeStale(userID) {
			err = h.publish(ctx, userID)
		}
		return err
	})
}

// takeStale reports whether the tab must be published again, and clears that mark. If not, the refresh is over.
func (h *homeTabs) takeStale(userID string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.stale[userID] {
		delete(h.stale, userID)
		return false
	}
	h.stale[userID] = false
	return true
}

func (h *homeTabs) publish(ctx context.Context, userID string) error {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	home := h.gate.Home(ctx, policy.Account{Platform: policy.Slack, ID: userID})

	client, err := h.api.client()
	if err != nil {
		return err
	}
	view := slack.HomeTabViewRequest{Type: slack.VTHomeTab, Blocks: slack.Blocks{BlockSet: homeBlocks(home)}}
	_, err = client.PublishViewContext(ctx, slack.PublishViewContextRequest{UserID: userID, View: view})
	return classify(publishView, err)
}

// homeBlocks stops at the first card that does not fit, so that none is shown in place of a more urgent one.
func homeBlocks(home bot.Home) []slack.Block {
	blocks := cardBlocks(home.Heading)
	for _, c := range home.Cards {
		longer := slices.Concat(blocks, []slack.Block{slack.NewDividerBlock()}, cardBlocks(c))
		if !viewFits(longer) {
			break
		}
		blocks = longer
	}
	return blocks
}
