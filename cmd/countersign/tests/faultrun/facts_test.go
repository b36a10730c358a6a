//go:build linux

package faultrun

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/client"
)

// neighbours is how many jobs in a row share an account, so that those with facts compete for it.
const neighbours = 32

// account is the state behind an action with facts. Its version is the number of effects so far.
type account struct {
	mu      sync.Mutex
	effects []accountEffect
}

type accountEffect struct {
	*call
	// restedOn is the version in the call's facts.
	restedOn int
}

func (tg *target) showAccount(w http.ResponseWriter, r *http.Request) {
	n, err := strconv.Atoi(r.PathValue("account"))
	if err != nil || n < 0 || n >= len(tg.accounts) {
		tg.breach(wrongAnswer, "the executor was asked for %s", r.URL)
		return
	}
	tg.serve(w, r, func() {}, func(w http.ResponseWriter) {
		a := &tg.accounts[n]
		a.mu.Lock()
		defer a.mu.Unlock()
		fmt.Fprintf(w, `{"version": %d}`, len(a.effects))
	})
}

// changeAccount takes no precondition, so only the gate stands between it and stale facts.
func (tg *target) changeAccount(j *job, c *call, order client.Order) {
	var facts struct {
		Account struct {
			Version *int `json:"version"`
		} `json:"account"`
	}
	if err := json.Unmarshal(order.Facts, &facts); err != nil || facts.Account.Version == nil {
		tg.breach(altered, "%s has the facts %s", order.ID, order.Facts)
		return
	}
	a := &tg.accounts[j.args.Account]
	a.mu.Lock()
	defer a.mu.Unlock()
	a.effects = append(a.effects, accountEffect{c, *facts.Account.Version})
	tg.count("facts: effects on an account")
}

// checkFacts requires that each effect rested on the version that it changed. The one exception is beyond the
// gate's reach: a call that lands after the gate has had to give up on it.
func (r *run) checkFacts(stored map[string]client.Proposal) {
	abandoned := func(e accountEffect) bool {
		attempt, reserved := attemptOf(e.call, stored[e.proposal])
		took := e.effectAt.Sub(attempt.At)
		return reserved && (took > reservationLife || took > callTimeout && attempt.Outcome == "unknown")
	}
	for n := range r.target.accounts {
		a := &r.target.accounts[n]
		a.mu.Lock()
		for version, effect := range a.effects {
			if effect.restedOn == version {
				continue
			}
			excused := effect.restedOn < version
			for _, missed := range a.effects[min(effect.restedOn, version):version] {
				excused = excused && (abandoned(effect) || abandoned(missed))
			}
			if excused {
				r.count("facts: outdated by a call that landed after its time-out")
			} else {
				r.breach(staleFacts, "on version %d, not %d: %s", version, effect.restedOn, describe(stored[effect.proposal]))
			}
		}
		a.mu.Unlock()
	}
}
