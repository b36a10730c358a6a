package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/store"
)

// modelGrant is what a grant should be, by the manual.
type modelGrant struct {
	id      string
	until   time.Time
	uses    int
	revoked bool
}

func TestGrantsFollowTheirModel(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			onEachDatabase(t, func(w *world) { w.followGrants(rand.New(rand.NewPCG(seed, 0))) }, withGrants, claimedReplies)
		})
	}
}

// followGrants takes random steps in two scopes, and checks what is covered and what can be claimed.
func (w *world) followGrants(random *rand.Rand) {
	type call struct {
		id, args string
		grant    *modelGrant
	}
	latest := map[string]*modelGrant{}
	var waiting []call
	for step := range 40 {
		to := []string{"dana", "eve"}[random.IntN(2)]
		g := latest[to]
		open := g != nil && !g.revoked && g.uses < 4 && w.clock.Now().Before(g.until)
		request := strings.Replace(replyNumber(step), "dana", to, 1)
		switch choice := random.IntN(10); {
		case choice == 0:
			w.clock.Advance(35 * time.Minute)
		case choice == 1 && g != nil:
			w.command(bob, "revoke "+g.id)
			g.revoked = true
		case choice < 4 && len(waiting) > 0:
			c := waiting[0]
			waiting = waiting[1:]
			if r := w.claim(c.id, c.args); (r.status == http.StatusOK) == c.grant.revoked {
				w.Fatalf("step %d: the claim under %+v got %d %s", step, *c.grant, r.status, r.body)
			}
			w.report(c.id, `{"state": "executed"}`) // an unknown outcome would send the next to review
		case open:
			g.uses++
			args := strings.Replace(replyArgs(step), "dana", to, 1)
			waiting = append(waiting, call{w.wantGrant(request, g.id).ID, args, g})
		default:
			opened := len(w.audited(store.EventGrantOpened))
			w.allows(ann, w.card(support, w.wantGrant(request, "").ID))
			id := w.wantAudited(store.EventGrantOpened, opened+1)[opened].Grant
			latest[to] = &modelGrant{id: string(id), until: w.clock.Now().Add(time.Hour), uses: 1}
		}
	}
}
