package gate_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jonboulle/clockwork"
	"pgregory.net/rapid"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/gate"
	"github.com/countersign-bot/countersign/bot/sweep"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

const overrideLife = 20 * time.Second

// Only an override can get a deploy through, since its two owners never click. Both commanders also review.
const incidentPolicy = `
people:
  %[1]s: {slack: UMAX}
  kim: {slack: UKIM}
  sre-1: {}
  sre-2: {}
groups:
  platform: {members: [sre-1, sre-2]}
  commanders: {members: [%[2]s]}
  security: {members: [%[1]s, kim]}
agents: {agent: {actions: [deploy]}}
owners: [{resource: "*", group: platform}]
actions:
  deploy:
    tier: commit
    schema: {type: object, properties: {n: {type: integer}}}
    resource: service
    button: Approve and %[3]s
    execute: {executor: ci}
overrides: {commanders: commanders, actions: [deploy], reviewed_by: security, expires: 20s, review_within: 90s}
`

// incident is a gate, and what the test has seen of it from outside.
type incident struct {
	db   *store.Store
	gate *gate.Gate
	stop func()

	ids     []policy.ID
	buttons []button
	given   map[policy.ID]button // the override that went through

	mu    sync.Mutex
	busy  bool
	calls []call
}

type button struct {
	card.Request
	by      policy.Account
	shownAt time.Time
}

type call struct {
	bot.Order
	at time.Time
}

func (*incident) Terms() bot.ExecutorTerms {
	return bot.ExecutorTerms{Timeout: time.Second, Concurrency: 2}
}

func (*incident) Read(context.Context, policy.Query) (policy.Reply, error) {
	return policy.Reply{}, errors.ErrUnsupported
}

func (in *incident) Execute(_ context.Context, order bot.Order) bot.Response {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.busy {
		return bot.Response{Outcome: store.NotSent}
	}
	in.calls = append(in.calls, call{order, time.Now()})
	return bot.Response{Outcome: store.Accepted}
}

// everyoneIsAMember vouches for every account. No group has a channel, so nothing is ever posted.
type everyoneIsAMember struct{ bot.Messenger }

func (everyoneIsAMember) Fits(card.Card) bool { return true }

func (everyoneIsAMember) Profile(context.Context, string, []string) (policy.Profile, error) {
	return policy.Profile{Standing: policy.Member}, nil
}

var humans = rapid.SampledFrom([]policy.Account{{Platform: policy.Slack, ID: "UMAX"}, {Platform: policy.Slack, ID: "UKIM"}})

// editPolicy restarts the gate, perhaps with a commander renamed or removed, or the action changed.
func (in *incident) editPolicy(t *rapid.T) {
	in.stop()
	key := rapid.SampledFrom([]string{"max", "maxine"}).Draw(t, "key")
	commanders := rapid.SampledFrom([]string{key + ", kim", key + ", kim", "kim"}).Draw(t, "commanders")
	verb := rapid.SampledFrom([]string{"deploy", "deploy", "ship"}).Draw(t, "verb")
	rules, err := policy.Parse("policy.yaml", fmt.Appendf(nil, incidentPolicy, key, commanders, verb), nil)
	if err != nil {
		t.Fatal(err)
	}
	schedule, _ := sweep.ParseSchedule("@every 10s")
	in.gate = gate.New(gate.Config{
		Policy: rules, Store: in.db, Sweep: schedule, ConsoleURL: &url.URL{}, Clock: clockwork.NewRealClock(), Log: slog.New(slog.DiscardHandler),
		Chats: map[policy.Platform]bot.Chat{policy.Slack: everyoneIsAMember{}}, Executors: map[policy.ExecutorName]bot.Executor{"ci": in},
	})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { in.gate.Run(ctx) })
	in.stop = func() { cancel(); running.Wait() }
}

func (in *incident) propose(t *rapid.T) {
	report, err := in.gate.Agents.Propose(t.Context(), bot.Submission{Caller: bot.Caller{Agent: "agent"}, Action: "deploy", Args: fmt.Appendf(nil, `{"n": %d}`, len(in.ids))})
	if err != nil {
		t.Fatal(err)
	}
	in.ids = append(in.ids, report.ID)
}

// someProposal leans towards the newest, and takes in successors.
func (in *incident) someProposal(t *rapid.T) store.Proposal {
	page, err := in.db.NewestPage(t.Context(), store.Filter{}, 0, 4)
	if err != nil {
		t.Fatal(err)
	}
	return page.Proposals[rapid.IntRange(0, 3).Draw(t, "proposal")%len(page.Proposals)]
}

func (in *incident) command(t *rapid.T, by policy.Account, line string) bot.Answer {
	return in.gate.People.Command(t.Context(), bot.Command{By: by, Invocation: command.Parse(line)})
}

func (in *incident) prepare(t *rapid.T) {
	by := humans.Draw(t, "commander")
	if answer := in.command(t, by, "override "+string(in.someProposal(t).ID)+" INC-1 outage"); answer.Kind == bot.Reply {
		request, _ := answer.Card.Buttons[0].Token.Parse()
		in.buttons = append(in.buttons, button{request, by, time.Now()})
	}
}

// press uses one of the buttons ever shown, perhaps as someone else, perhaps aimed at another proposal.
func (in *incident) press(t *rapid.T) {
	if len(in.buttons) == 0 {
		return
	}
	pressed := in.buttons[len(in.buttons)-1-rapid.IntRange(0, 2).Draw(t, "button")%len(in.buttons)]
	switch rapid.IntRange(0, 5).Draw(t, "tampering") {
	case 4:
		pressed.by = humans.Draw(t, "presser")
	case 5:
		other := in.someProposal(t)
		pressed.Proposal, pressed.Digest = other.ID, other.Digest
	}
	if in.gate.People.Click(t.Context(), bot.Click{By: pressed.by, Token: pressed.Token()}).Kind != bot.Reply {
		return
	}
	if _, again := in.given[pressed.Proposal]; again {
		t.Fatalf("%s was overridden twice", pressed.Proposal)
	}
	for _, shown := range in.buttons {
		if shown.Request == pressed.Request && shown.by == pressed.by {
			in.given[pressed.Proposal] = shown
			return
		}
	}
	t.Fatalf("%+v went through, and was never shown to that commander", pressed)
}

func (in *incident) close(t *rapid.T) {
	by, id := humans.Draw(t, "reviewer"), in.someProposal(t).ID
	if in.command(t, by, "close "+string(id)+" fine").Kind == bot.Reply && in.given[id].by == by {
		t.Fatalf("%s closed their own override", by)
	}
}

func (in *incident) check(t *rapid.T) {
	synctest.Wait()
	in.mu.Lock()
	defer in.mu.Unlock()
	ran := map[policy.ID]bool{}
	for _, c := range in.calls {
		switch override, given := in.given[c.ID]; {
		case !given || ran[c.ID]:
			t.Fatalf("%s ran without an override of its own", c.ID)
		case c.Intent.Digest() != override.Digest:
			t.Fatalf("%s ran with a digest that its commander did not see", c.ID)
		case c.at.Sub(override.shownAt) >= overrideLife:
			t.Fatalf("%s ran %s after its override", c.ID, c.at.Sub(override.shownAt))
		}
		ran[c.ID] = true
	}
}

func TestNoSequenceOfEventsStretchesAnOverride(outer *testing.T) {
	ran := 0
	rapid.Check(outer, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			db, err := store.Open(context.Background(), string(storetest.SQLite(outer)), storetest.Rules)
			if err != nil {
				t.Fatal(err)
			}
			in := &incident{db: db, stop: func() {}, given: map[policy.ID]button{}}
			defer func() { in.stop(); _ = db.Close(); ran += len(in.calls) }()
			in.editPolicy(t)
			in.propose(t)
			t.Repeat(map[string]func(*rapid.T){
				"": in.check, "propose": in.propose, "prepare": in.prepare, "press": in.press, "close": in.close, "edit the policy": in.editPolicy,
				"prepare and press": func(t *rapid.T) { in.prepare(t); in.press(t) },
				"let time pass":     func(t *rapid.T) { time.Sleep(time.Duration(rapid.IntRange(1, 25).Draw(t, "seconds")) * time.Second) },
				"pause or resume": func(t *rapid.T) {
					in.command(t, humans.Draw(t, "by"), rapid.SampledFrom([]string{"resume", "pause"}).Draw(t, "command"))
				},
				"executor up or down": func(t *rapid.T) {
					in.mu.Lock()
					defer in.mu.Unlock()
					in.busy = rapid.Bool().Draw(t, "busy")
				},
			})
		})
	})
	enough := 20
	if testing.Short() { // rapid then tries a fifth as many sequences
		enough = 4
	}
	if ran < enough {
		outer.Errorf("only %d overrides ran, which shows too little", ran)
	}
}
