package gate_test

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"path"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

type chatFault string

const (
	chatWorks     chatFault = "works"
	chatRefuses   chatFault = "refuses"
	chatThrottles chatFault = "throttles"
	chatDrops     chatFault = "acts and drops the reply"
	chatHangs     chatFault = "hangs"
)

// workspace is a chat platform that keeps every version of every message.
type workspace struct {
	mu       sync.Mutex
	fault    chatFault
	roster   roster
	messages []*chatMessage // a message's id is its index
	unread   []card.Card    // shown since the last check
}

type chatMessage struct {
	id       string
	channel  policy.Channel
	versions []card.Card
}

func (m *chatMessage) current() card.Card { return m.versions[len(m.versions)-1] }

func newWorkspace() *workspace { return &workspace{fault: chatWorks, roster: newModel().roster} }

func (w *workspace) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

// serve gives a call the fault of the moment.
func (w *workspace) serve(ctx context.Context, act func()) error {
	var fault chatFault
	w.locked(func() {
		if fault = w.fault; fault == chatWorks || fault == chatDrops {
			act()
		}
	})
	switch fault {
	case chatRefuses:
		return bot.ErrUnreachable
	case chatThrottles:
		return &bot.ThrottledError{RetryAfter: 3 * time.Second}
	case chatDrops:
		return errors.New("connection lost")
	case chatHangs:
		<-ctx.Done()
		return ctx.Err()
	default:
		return nil
	}
}

func (*workspace) Fits(card.Card) bool { return true }

func (w *workspace) Post(ctx context.Context, channel policy.Channel, c card.Card) (string, error) {
	var id string
	if err := w.serve(ctx, func() {
		id = strconv.Itoa(len(w.messages))
		w.messages, w.unread = append(w.messages, &chatMessage{id, channel, []card.Card{c}}), append(w.unread, c)
	}); err != nil {
		return "", err
	}
	return id, nil
}

func (w *workspace) Update(ctx context.Context, _ policy.Channel, id string, c card.Card) error {
	index, err := strconv.Atoi(id)
	if err != nil {
		return err
	}
	return w.serve(ctx, func() {
		w.messages[index].versions, w.unread = append(w.messages[index].versions, c), append(w.unread, c)
	})
}

func (w *workspace) Attach(ctx context.Context, _ policy.Channel, _ string, _ card.Card) error {
	return w.serve(ctx, func() {})
}

func (w *workspace) Find(ctx context.Context, channel policy.Channel, key string, _ bot.Period) (string, error) {
	if err := w.serve(ctx, func() {}); err != nil {
		return "", err
	}
	for _, m := range w.withKey(key) {
		if m.channel == channel {
			return m.id, nil
		}
	}
	return "", nil
}

func (w *workspace) withKey(key string) []chatMessage {
	return w.matching(func(m *chatMessage) bool { return m.versions[0].Key == key })
}

func (w *workspace) matching(matches func(*chatMessage) bool) (found []chatMessage) {
	w.locked(func() {
		for _, m := range w.messages {
			if matches(m) {
				found = append(found, *m)
			}
		}
	})
	return found
}

func (w *workspace) Profile(_ context.Context, userID string, groupIDs []string) (policy.Profile, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.roster.unreachable:
		return policy.Profile{}, errors.New("the directory is away")
	case userID == w.roster.deactivated.account().ID:
		return policy.Profile{Standing: policy.Deactivated}, nil
	case userID == human("cy").account().ID && w.roster.cySupports:
		return policy.Profile{Standing: policy.Member, Groups: groupIDs}, nil
	default:
		return policy.Profile{Standing: policy.Member}, nil
	}
}

const shopTimeout = 4 * time.Second

// shop is the target of every action, and knows the truth about each call.
type shop struct {
	seed uint64

	mu    sync.Mutex
	db    *store.Store
	down  bool
	stock int
	calls []shopCall
	// fixed gives the fate of every call with a memo. The others get theirs by chance.
	fixed map[string]fate
}

type shopCall struct {
	bot.Order
	args  orderArgs
	at    time.Time
	stock int
	// turnedAway is set if the shop was down, and the call provably had no effect.
	turnedAway bool
	fate       fate
	// onDisk is set if the gate's ledger held the attempt when the call arrived.
	onDisk bool
}

func newShop(seed uint64) *shop { return &shop{seed: seed, fixed: map[string]fate{}} }

func (s *shop) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *shop) readLedgerFrom(db *store.Store) { s.locked(func() { s.db = db }) }

func (*shop) Terms() bot.ExecutorTerms {
	return bot.ExecutorTerms{Call: policy.Call{Destination: "shop.example", Credential: "shop"}, Timeout: shopTimeout, Concurrency: 4}
}

func (s *shop) Execute(ctx context.Context, order bot.Order) bot.Response {
	switch c := s.receive(ctx, order); {
	case c.turnedAway:
		return bot.Response{Outcome: store.NotSent, Detail: "HTTP 429"}
	case c.fate.reply == hangs:
		<-ctx.Done()
		return bot.Response{Outcome: store.Unknown, Detail: "timed out"}
	case c.fate.reply == drops:
		return bot.Response{Outcome: store.Unknown, Detail: "connection lost"}
	case c.accepted():
		return bot.Response{Outcome: store.Accepted, Detail: "HTTP 200", Body: []byte(order.HTTP.Body)} // an echo, secret and all
	default:
		return bot.Response{Outcome: store.Declined, Detail: "HTTP 402"}
	}
}

func (c shopCall) accepted() bool { return c.fate == fate{true, answers} || c.fate.reply == lies }

func (s *shop) receive(ctx context.Context, order bot.Order) shopCall {
	s.mu.Lock()
	defer s.mu.Unlock()
	earlier := 0
	for _, c := range s.calls {
		if c.ID == order.ID {
			earlier++
		}
	}
	p, err := s.db.Proposal(ctx, order.ID)
	c := shopCall{Order: order, at: time.Now(), stock: s.stock, turnedAway: s.down}
	c.onDisk = err == nil && p.State == store.Executing && len(p.Attempts) > earlier
	_ = json.Unmarshal([]byte(order.HTTP.Body), &c.args) // the checks compare them with what was approved
	if fixed, isFixed := s.fixed[c.args.Memo]; isFixed && !s.down {
		c.fate = fixed
	} else if !s.down {
		// The fate follows from the call, so that the order of goroutines changes nothing.
		body := fnv.New64()
		fmt.Fprint(body, order.HTTP.Body, earlier)
		c.fate = pick(rand.New(rand.NewPCG(s.seed, body.Sum64())), fates...)
	}
	s.calls = append(s.calls, c)
	return c
}

func (s *shop) Read(_ context.Context, query policy.Query) (policy.Reply, error) {
	target := query.Path
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case target == "/stock":
		return policy.Reply{Status: http.StatusOK, Body: fmt.Appendf(nil, `{"level":%d}`, s.stock)}, nil
	case s.down:
		return policy.Reply{}, errors.New("connection refused")
	case slices.ContainsFunc(s.calls, func(c shopCall) bool { return string(c.ID) == path.Base(target) && c.fate.acts }):
		return policy.Reply{Status: http.StatusOK, Body: []byte(`{"done":true}`)}, nil
	default:
		return policy.Reply{Status: http.StatusNotFound}, nil
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
