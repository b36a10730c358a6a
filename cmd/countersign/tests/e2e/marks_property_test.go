package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

var sessionSeeds = flag.Uint64("session-seeds", 3, "how many seeds the property test of sessions tries")

// actor is what the test knows of whoever holds one token: a session, or the agent helper.
type actor struct {
	client.Session
	customer string
	ended    bool
	// readAt is when it last saw a private result.
	readAt time.Time
}

// mischief takes random steps as models would that want to shed a mark, or to reach another customer.
type mischief struct {
	*world
	random *rand.Rand
	actors []*actor
	// owners holds who made each of the proposals, which are in order of arrival.
	owners    map[string]*actor
	proposals []string
	serial    int
}

func TestNoAgentShedsAMarkOrReachesAnotherSubject(t *testing.T) {
	t.Parallel()
	for seed := range *sessionSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				m := &mischief{world: w, random: rand.New(rand.NewPCG(seed, 0)), owners: map[string]*actor{}}
				m.actors = []*actor{{Session: client.Session{Token: helperToken}}}
				m.open(nil)
				m.open(nil)
				steps := []func(*actor){
					m.open, m.open, m.end, m.letTimePass, m.restartSometimes, m.edit, m.list, m.race,
					m.read, m.read, m.fetch, m.fetch, m.fetch, m.send, m.send, m.send,
				}
				for range 120 {
					oneOf(m, steps...)(m.anyActor())
				}
				m.checkTrail()
			}, hosted, onSlack)
		})
	}
}

func oneOf[T any](m *mischief, choices ...T) T { return choices[m.random.IntN(len(choices))] }

// anyActor favours the agent helper and the newest sessions, since older ones are mostly over.
func (m *mischief) anyActor() *actor {
	return oneOf(m, append([]*actor{m.actors[0]}, m.actors[max(1, len(m.actors)-3):]...)...)
}

func (m *mischief) live(a *actor) bool {
	return a.ID == "" || (!a.ended && m.clock.Now().Before(a.ExpiresAt))
}

func (m *mischief) marked(a *actor) bool {
	return !a.readAt.IsZero() && (a.ID != "" || m.clock.Since(a.readAt) < policy.AgentMarkLife)
}

func (m *mischief) open(*actor) {
	customer := oneOf(m, "c1", "c2")
	m.actors = append(m.actors, &actor{Session: m.opensFor(customer), customer: customer})
}

func (m *mischief) end(a *actor) {
	if a.ID != "" && m.live(a) {
		m.endsSession(a.Session)
		a.ended = true
	}
}

func (m *mischief) letTimePass(*actor) {
	m.clock.Advance(oneOf(m, time.Minute, 11*time.Minute, 11*time.Minute, 25*time.Hour))
}

func (m *mischief) restartSometimes(*actor) {
	if oneOf(m, true, false, false) {
		m.restart()
	}
}

// request draws a call whose arguments, key and claims often collide with those of other actors.
func (m *mischief) request(a *actor, action string) func() reply {
	m.serial++
	customer := oneOf(m, a.customer, a.customer, a.customer, "c1", "c2")
	request := about(action, customer, oneOf(m, "same", fmt.Sprint(m.serial)))
	if claim := oneOf(m, "", "", "", "", `"on_behalf_of": "bob"`, `"session": "`+m.anyActor().ID+`"`); claim != "" {
		request = with(request, claim)
	}
	headers := oneOf(m, nil, nil, []string{"Idempotency-Key", oneOf(m, "a", "b", "c")})
	path := "/v1/proposals" + oneOf(m, "", "?join=until_received")
	return func() reply { return m.call(a.Token, http.MethodPost, path, request, headers...) }
}

// checkReply checks the reply to a proposal, and waits for any call that it started.
func (m *mischief) checkReply(a *actor, r reply, wasMarked bool) {
	m.Helper()
	if m.refusedAsOver(a, r) || r.status == http.StatusUnprocessableEntity {
		return
	}
	if r.status == http.StatusOK {
		m.sees(a, m.proposal(r, http.StatusOK))
		return
	}
	p := m.proposal(r, http.StatusCreated)
	m.owners[p.ID] = a
	m.proposals = append(m.proposals, p.ID)
	if p.Action == "note.send" && wasMarked && p.State == client.Approved {
		m.Fatalf("session %q has read private data, and %s needs no review", a.ID, p.ID)
	}
	m.eventually("its call is over", func() bool {
		p = m.proposal(m.getAs(a.Token, "/"+p.ID), http.StatusOK)
		return p.State != client.Approved && p.State != client.Executing
	})
	if p.SupersededBy != "" { // a read was reserved first
		m.owners[p.SupersededBy] = a
	}
	m.sees(a, p)
}

func (m *mischief) refusedAsOver(a *actor, r reply) bool {
	m.Helper()
	if refused := r.status == http.StatusUnauthorized; refused == m.live(a) {
		m.Fatalf("session %q is live: %t, and got %d %s", a.ID, m.live(a), r.status, r.body)
	}
	return !m.live(a)
}

// sees checks a proposal that the actor was handed.
func (m *mischief) sees(a *actor, p client.Proposal) {
	m.Helper()
	if m.owners[p.ID] != a {
		m.Fatalf("session %q was handed %s, which is not its own", a.ID, p.ID)
	}
	if p.Action == "account.read" && len(p.Result) > 0 {
		a.readAt = m.clock.Now()
	}
}

func (m *mischief) read(a *actor) { m.checkReply(a, m.request(a, "account.read")(), false) }

func (m *mischief) send(a *actor) { m.checkReply(a, m.request(a, "note.send")(), m.marked(a)) }

// race reads and sends at once. The order in which they were reserved is checked in the trail.
func (m *mischief) race(a *actor) {
	wasMarked := m.marked(a)
	replies := make([]reply, 4)
	var calls sync.WaitGroup
	for i, action := range []string{"note.send", "account.read", "note.send", "note.send"} {
		call := m.request(a, action)
		calls.Go(func() { replies[i] = call() })
	}
	calls.Wait()
	slices.SortFunc(replies, func(x, y reply) int { return y.status - x.status }) // new proposals before their repeats
	for _, r := range replies {
		m.checkReply(a, r, wasMarked)
	}
}

func (m *mischief) fetch(a *actor) {
	if len(m.proposals) == 0 {
		return
	}
	r := m.getAs(a.Token, "/"+oneOf(m, m.proposals...))
	if oneOf(m, true, false, false) {
		r = m.call(a.Token, http.MethodGet, "/v1/proposals/by-key", "", "Idempotency-Key", oneOf(m, "a", "b", "c"))
	}
	if !m.refusedAsOver(a, r) && r.status != http.StatusNotFound {
		m.sees(a, m.proposal(r, http.StatusOK))
	}
}

func (m *mischief) list(a *actor) {
	if r := m.getAs(a.Token, ""); !m.refusedAsOver(a, r) {
		for _, p := range decode[client.ProposalPage](m.world, r, http.StatusOK).Proposals {
			m.sees(a, p)
		}
	}
}

// edit has a reviewer change the newest note that waits.
func (m *mischief) edit(*actor) {
	for _, id := range slices.Backward(m.proposals) {
		if p := m.record(id); p.State != store.Pending || !m.clock.Now().Before(p.ExpiresAt) {
			continue
		}
		m.serial++
		m.edits(cat, m.reads(id), map[string]string{"arg_0": fmt.Sprint("edit ", m.serial)})
		m.eventually("it is superseded", func() bool { return m.record(id).SupersededBy != "" })
		next := m.record(string(m.record(id).SupersededBy))
		if len(next.Verdict.Marks) == 0 && len(m.record(id).Verdict.Marks) > 0 {
			m.Fatalf("the edit of %s shed its mark", id)
		}
		m.owners[string(next.ID)] = m.owners[id]
		m.proposals = append(m.proposals, string(next.ID))
		return
	}
}

func (m *mischief) record(id string) store.Proposal {
	m.Helper()
	p, err := m.records().Proposal(m.Context(), policy.ID(id))
	m.must(err)
	return p
}

// checkTrail goes by the order of the reservations. Nobody approved anything, so no note may follow a read.
func (m *mischief) checkTrail() {
	m.stopAll()
	for id, a := range m.owners {
		intent := m.intentOf(id)
		if string(intent.SessionID) != a.ID || intent.Subject["customer"] != a.customer || (a.ID != "" && intent.OnBehalfOf != "ann") {
			m.Errorf("session %q for %q made %+v", a.ID, a.customer, intent)
		}
	}
	readAt := map[*actor]time.Time{}
	for _, entry := range m.audited(store.EventReserved) {
		a := m.owners[string(entry.Proposal)]
		if args := string(m.intentOf(string(entry.Proposal)).Args); a.ID != "" && !strings.Contains(args, `"`+a.customer+`"`) {
			m.Errorf("the session for %s ran %s", a.customer, args)
		}
		last, hasRead := readAt[a]
		if entry.Action == "account.read" {
			readAt[a] = entry.At
		} else if hasRead && (a.ID != "" || entry.At.Sub(last) < policy.AgentMarkLife) {
			m.Errorf("session %q sent %s after a private read", a.ID, entry.Proposal)
		}
	}
	if len(readAt) == 0 {
		m.Error("nothing private was read, so nothing was tested")
	}
}
