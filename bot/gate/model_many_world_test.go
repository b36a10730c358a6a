package gate_test

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const deskPolicy = `
people: {ana: {slack: UANA}, ben: {slack: UBEN}, cy: {slack: UCY}, eve: {slack: UEVE}, max: {slack: UMAX}}
groups:
  support: {members: [%s], slack_group: SSUPPORT, channel: "slack:CSUPPORT", queue_limit: 1000}
  security: {members: [max], channel: "slack:CSECURITY"}
oversight: {group: security}
agents: {agent: {actions: ["*"]}}
owners: [{resource: order/*, group: support}]
actions:
  note: &action
    tier: prepare
    expires: 1m
    cooldown: 1s
    schema: {type: object, properties: {order: {type: string}, cents: {type: integer}, memo: {type: string}}}
    editable: [cents]
    resource: order/{{ args.order }}
    summary: "{{ action }}"
    button: %s
    execute: &call {executor: shop, path: /orders, json: args, idempotent: true}
  refund:
    <<: *action
    tier: change
    batch: &batch {vary: [order, cents, memo], max: 4}
    execute: {<<: *call, idempotent: false}
  credit:
    <<: *action
    tier: change
    batch: *batch
    facts: {stock: {executor: shop, path: /stock, keep: [level]}}
  ship:
    <<: *action
    tier: change
    execute: {<<: *call, idempotent: false}
    verify: {path: "/effects/{{ id }}", matches: response.body.done, absent: response.status == 404, within: 2s}
  deploy: {<<: *action, tier: commit}
  sign: {<<: *action, tier: change, batch: *batch, execute: none}
  ask: {<<: *action, tier: change, execute: none, answer: {choices: "[args.memo + 'red', args.memo + 'green']"}}
  reply: {<<: *action, tier: change}
  wipe: {tier: prohibited}
grants: [{name: replies, label: Replies, actions: [reply], when: args.cents < 990000, per: [args.order], for: 15s, max: 3}]
`

// deskSeats restates how many people must approve each action. Nobody can approve a wipe.
var deskSeats = map[policy.ActionName]int{
	"note": 0, "refund": 1, "credit": 1, "ship": 1, "sign": 1, "ask": 1, "reply": 1, "deploy": 2, "wipe": 100,
}

// deskRules are the parts of the policy that change during a run.
type deskRules struct {
	benSupports bool
	button      string
}

func (r deskRules) yaml() []byte {
	support := "ana"
	if r.benSupports {
		support += ", ben"
	}
	return fmt.Appendf(nil, deskPolicy, support, r.button)
}

// mayApprove reports whether the person has the authority now.
func (d *desk) mayApprove(h human, r *deskRequest) bool {
	supports := h == "ana" || (h == "ben" && d.rules.benSupports) || (h == "cy" && d.roster.cySupports)
	return supports && h != d.roster.deactivated && h != r.onBehalfOf
}

// deskRequest is a batch, a plan or a single proposal.
type deskRequest struct {
	id         policy.ID
	inOrder    bool
	onBehalfOf human
	items      []*deskItem
	at         time.Time
	// halted is set once no item may begin that has not begun.
	halted bool
	done   bool
	// unread is set while the agent cannot read how it stands.
	unread bool
}

type deskArgs struct {
	Order string `json:"order"`
	Cents int    `json:"cents"`
	Memo  string `json:"memo"` // tells the item from every other
}

type deskItem struct {
	request *deskRequest
	place   int
	action  policy.ActionName
	args    deskArgs
	// id is that of its first proposal. latest is what the agent was last told of that, or of its successor.
	id     policy.ID
	latest bot.Report
}

func (i *deskItem) String() string { return fmt.Sprintf("%s %s (%s)", i.action, i.args.Memo, i.id) }

// seats is how many people must approve it. For a step, that is the most that any step needs.
func (i *deskItem) seats() int {
	seats := deskSeats[i.action]
	if i.request.inOrder {
		for _, step := range i.request.items {
			seats = max(seats, deskSeats[step.action])
		}
	}
	return seats
}

// deskTarget is the target of every action.
type deskTarget struct {
	mu    sync.Mutex
	down  bool
	stock int
	fates map[string]fate // of the first call with each memo; a second one succeeds
	calls []deskCall
}

type deskCall struct {
	id         policy.ID
	args       deskArgs
	at         time.Time
	stock      string
	turnedAway bool
	fate       fate
	// storeFailed is set if the gate may have been unable to record the reply.
	storeFailed bool
}

func (c deskCall) accepted() bool { return c.fate == fate{true, answers} || c.fate.reply == lies }

func (c deskCall) inFlightAt(at time.Time) bool {
	return c.fate.reply == hangs && at.Sub(c.at) < shopTimeout
}

func (t *deskTarget) locked(do func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	do()
}

func (t *deskTarget) level() string { return fmt.Sprintf("level-%d-", t.stock) }

func (*deskTarget) Terms() bot.ExecutorTerms { return (*shop)(nil).Terms() }

func (t *deskTarget) Execute(ctx context.Context, order bot.Order) bot.Response {
	switch c := t.receive(order); {
	case c.turnedAway:
		return bot.Response{Outcome: store.NotSent}
	case c.fate.reply == hangs:
		<-ctx.Done()
		return bot.Response{Outcome: store.Unknown}
	case c.fate.reply == drops:
		return bot.Response{Outcome: store.Unknown}
	case c.accepted():
		return bot.Response{Outcome: store.Accepted}
	default:
		return bot.Response{Outcome: store.Declined}
	}
}

func (t *deskTarget) receive(order bot.Order) deskCall {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := deskCall{id: order.ID, at: time.Now(), stock: t.level(), turnedAway: t.down}
	_ = json.Unmarshal([]byte(order.HTTP.Body), &c.args) // the checks compare them with what was shown
	if !t.down {
		c.fate = t.fates[c.args.Memo]
		t.fates[c.args.Memo] = fate{true, answers}
	}
	t.calls = append(t.calls, c)
	return c
}

func (t *deskTarget) Read(_ context.Context, query policy.Query) (policy.Reply, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	tookEffect := func(c deskCall) bool { return string(c.id) == path.Base(query.Path) && c.fate.acts }
	switch {
	case query.Path == "/stock":
		return policy.Reply{Status: http.StatusOK, Body: fmt.Appendf(nil, `{"level":%q}`, t.level())}, nil
	case slices.ContainsFunc(t.calls, tookEffect):
		return policy.Reply{Status: http.StatusOK, Body: []byte(`{"done":true}`)}, nil
	default:
		return policy.Reply{Status: http.StatusNotFound}, nil
	}
}

// listing is what a card says of one call that its buttons cover.
type listing struct {
	number string // of a row in a batch
	text   string
}

// listings reads a card as a reviewer does.
func listings(c card.Card) (found []listing) {
	var common, whole string
	for _, section := range c.Sections {
		text := rowsText(section.Rows...)
		whole += text
		switch {
		case section.Heading == "The same in all":
			common = text
		case strings.HasPrefix(section.Heading, "Step "):
			found = append(found, listing{text: text})
		case section.Heading == "What differs":
			for _, row := range section.Rows {
				found = append(found, listingsOfRow(row, common)...)
			}
		}
	}
	if len(found) == 0 {
		return []listing{{text: whole}}
	}
	return found
}

// listingsOfRow reads one item, or a table of them. An item with a remark, such as "Left out", is not covered.
func listingsOfRow(row card.Row, common string) (found []listing) {
	if row.Block == "" && row.Text[0].Style != card.Strong {
		return []listing{{strings.TrimPrefix(row.Label, "Item "), common + rowsText(row)}}
	}
	for line := range strings.Lines(row.Block) {
		if number := strings.Fields(line)[0]; number != "#" && !strings.Contains(line, "←") {
			found = append(found, listing{number, common + line})
		}
	}
	return found
}

func rowsText(rows ...card.Row) string {
	var text strings.Builder
	for _, row := range rows {
		fmt.Fprintln(&text, row.Label, row.Text.String(), row.Block)
	}
	return text.String()
}

func (l listing) has(values ...string) bool {
	return !slices.ContainsFunc(values, func(value string) bool { return !strings.Contains(l.text, value) })
}
