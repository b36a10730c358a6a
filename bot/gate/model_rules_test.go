package gate_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// The model restates modelPolicy and the guarantees in plain Go. It calls nothing that the gate decides with.
const (
	modelLifetime      = time.Minute
	modelEscalateAfter = 40 * time.Second
	modelOverrideLife  = 10 * time.Second
	modelReviewWithin  = 2 * time.Minute
	modelRetention     = 2 * time.Minute
	smallRefund        = 100
	refundBudget       = 150
	refundWindow       = 5 * time.Minute
	creditCap          = 200
	creditWindow       = 15 * time.Second
	modelCooldown      = 20 * time.Second
	modelPatience      = 30 * time.Second // how long a stuck call holds up those approved after it
)

const modelPolicy = `
people: {ana: {slack: UANA}, ben: {slack: UBEN}, cy: {slack: UCY}, dee: {slack: UDEE}, max: {slack: UMAX}, kim: {slack: UKIM}, eve: {slack: UEVE}}
groups:
  support: {members: [%s], slack_group: SSUPPORT, channel: "slack:CSUPPORT", escalate_to: leads, escalate_after: 40s}
  leads: {members: [dee], channel: "slack:CLEADS"}
  commanders: {members: [%s]}
  security: {members: [max, kim], channel: "slack:CSECURITY"}
oversight: {group: security}
agents: {agent: {actions: ["*"]}}
owners: [{resource: order/vip-*, group: leads}, {resource: order/*, group: support}]
actions:
  note: &action
    tier: prepare
    expires: 1m
    cooldown: 20s
    schema:
      type: object
      properties: {order: {type: string}, cents: {type: integer}, memo: {type: string}, pin: {type: string}}
    secret: [pin]
    editable: [cents]
    resource: order/{{ args.order }}
    summary: "{{ action }} {{ args.cents }} for {{ args.order }}"
    button: %s
    execute: &call {executor: shop, path: "/orders/{{ args.order }}", json: args, idempotent: true}
  refund:
    <<: *action
    tier: change
    execute: {<<: *call, idempotent: false}
    verify:
      path: /effects/{{ id }}
      matches: response.body.done
      absent: response.status == 404
      within: 2s
      search: {path: "/effects/{{ id }}", matches: response.body.done, absent: response.status == 404}
  credit:
    <<: *action
    tier: change
    facts: {stock: {executor: shop, path: /stock, keep: [level]}}
  deploy: {<<: *action, tier: commit}
  shell: {<<: *action, tier: change, execute: caller}
  wipe: {tier: prohibited}
rules: [{name: small, actions: [refund], when: args.cents <= 100, then: allow}]
limits:
  - {name: budget, actions: [refund], sum: args.cents, per: [agent], window: 5m, max: 150, counts: unreviewed, over: review}
  - {name: cap, actions: [credit], sum: args.cents, per: [args.order], window: 15s, max: 200, over: deny}
overrides: {commanders: commanders, actions: [deploy], reviewed_by: security, expires: 10s, review_within: 2m}
`

type actionTerms struct {
	tier       policy.Tier
	seats      int // if it is reviewed
	idempotent bool
}

var modelActions = map[policy.ActionName]actionTerms{
	"note":   {policy.Prepare, 1, true},
	"refund": {policy.Change, 1, false},
	"credit": {policy.Change, 1, true},
	"deploy": {policy.Commit, 2, true},
	"shell":  {policy.Change, 1, false},
	"wipe":   {tier: policy.Prohibited},
}

var modelMoves = map[store.State][]store.State{
	"":                  {store.Denied, store.Pending, store.Approved},
	store.Pending:       {store.Approved, store.Rejected, store.Expired, store.Withdrawn, store.Superseded, store.Revoked},
	store.Approved:      {store.Executing, store.Expired, store.Withdrawn, store.Superseded, store.Revoked},
	store.Executing:     {store.Executed, store.Failed, store.Indeterminate, store.Approved},
	store.Executed:      {store.Verified, store.Contradictory},
	store.Indeterminate: {store.Executed, store.Failed, store.Verified, store.Contradictory, store.Executing},
}

// modelStatuses are the ways in which a card may begin to word each state.
var modelStatuses = map[store.State][]string{
	store.Pending:       {"Needs approval"},
	store.Approved:      {"Approved", "Held by a pause"},
	store.Executing:     {"Approved", "Finding out"},
	store.Executed:      {"Executed"},
	store.Verified:      {"Executed and verified"},
	store.Contradictory: {"The target disagrees"},
	store.Indeterminate: {"Outcome unknown", "Finding out"},
	store.Failed:        {"Failed"},
	store.Rejected:      {"Rejected"},
	store.Expired:       {"Expired"},
	store.Withdrawn:     {"Withdrawn"},
	store.Superseded:    {"Superseded"},
	store.Revoked:       {"Revoked"},
}

type human string

var everyHuman = []human{"ana", "ben", "cy", "dee", "max", "kim", "eve", "stranger"}

func (h human) account() policy.Account {
	return policy.Account{Platform: policy.Slack, ID: "U" + strings.ToUpper(string(h))}
}

// houseRules are the parts of the policy that change during a run.
type houseRules struct {
	benSupports, kimCommands bool
	button                   string
}

func (r houseRules) yaml() []byte {
	support, commanders := "ana", "max"
	if r.benSupports {
		support += ", ben"
	}
	if r.kimCommands {
		commanders += ", kim"
	}
	return fmt.Appendf(nil, modelPolicy, support, commanders, r.button)
}

// roster is what the chat platform says about people.
type roster struct {
	cySupports  bool
	deactivated human
	unreachable bool
}

type model struct {
	rules  houseRules
	roster roster
	paused map[string]bool // by scope; the empty one is everything
	// asked holds the newest successor of each request, in the order of the requests.
	asked     []*expectation
	byID      map[policy.ID]*expectation
	cooldowns map[subject]cooldown

	audited int64      // the entries that have been checked
	calls   []shopCall // the shop's log, as far as it has been checked
}

func newModel() *model {
	return &model{
		rules: houseRules{benSupports: true, kimCommands: true, button: "Approve and run"}, roster: roster{cySupports: true},
		paused: map[string]bool{}, byID: map[policy.ID]*expectation{}, cooldowns: map[subject]cooldown{},
	}
}

// orderArgs are the arguments of every action.
type orderArgs struct {
	Order string `json:"order"`
	Cents int    `json:"cents"`
	Memo  string `json:"memo"`
	Pin   string `json:"pin"`
}

// misspeltOrder belongs to support as it is written, and to leads in small letters.
const misspeltOrder = "VIP-1"

// spellings are the ways to write an order that the shop takes for the same. The last is a full-width letter.
var spellings = []string{"k", "K", "\uff4b"}

// sameOrder reports whether the shop takes two names for one order.
func sameOrder(a, b string) bool { return spelt(a, spellings[0]) == spelt(b, spellings[0]) }

// spelt returns the order's name with another of the spellings.
func spelt(order, spelling string) string {
	for _, prefix := range spellings {
		if number, found := strings.CutPrefix(order, prefix); found {
			return spelling + number
		}
	}
	return order
}

// subject is an action on an order, however that is spelt.
type subject struct {
	action policy.ActionName
	order  string
}

// cooldown is the last time that a person said no to a subject.
type cooldown struct {
	args  orderArgs
	state store.State
	since time.Time
}

// wish is what an agent asks for.
type wish struct {
	action     policy.ActionName
	args       orderArgs
	onBehalfOf human
	key        string
}

func (w wish) subject() subject { return subject{w.action, spelt(w.args.Order, spellings[0])} }

// expectation is what the model knows of one proposal, from what the gate acknowledged.
type expectation struct {
	wish
	id                 policy.ID
	request            int         // its place in model.asked
	versions           []orderArgs // as it was asked for, and after each edit
	button             string
	makers             []human
	created, expires   time.Time
	mustBeReviewed     bool
	approvers          []human
	escalated, altered bool
	edit               *acceptedEdit
	offers             []overrideOffer
	override           *overrideOffer
	overriddenAt       time.Time
	closed             bool
	stopped            store.State // by a rejection, a withdrawal or a revocation
	claimed            bool
	sworn              store.State // the outcome by its agent's or an owner's word
	sent               []shopCall  // those that the target may have acted on

	// stored is the record as of the last check, and audited its state by the audit trail.
	stored  store.Proposal
	audited store.State
	ended   time.Time
	moves   []stateChange
	// approvedIn is the audit entry in which people approved it, or 0.
	approvedIn int64
	approvedAt time.Time
}

type stateChange struct {
	to store.State
	at time.Time
}

type acceptedEdit struct {
	by    human
	cents int
}

type overrideOffer struct {
	by      human
	request card.Request
	at      time.Time
}

func (e *expectation) String() string {
	return fmt.Sprintf("#%d %s (%s, %s)", e.request, e.action, e.id, e.stored.State)
}

func (e *expectation) terms() actionTerms { return modelActions[e.action] }

func (e *expectation) reviewed() bool { return e.stored.Verdict.Outcome == policy.Review }

func (e *expectation) tookEffect() bool {
	return slices.ContainsFunc(e.sent, func(c shopCall) bool { return c.fate.acts })
}

// inDoubt reports whether nobody could say, at the last check, whether it had happened.
func (e *expectation) inDoubt() bool {
	return e.stored.State == store.Indeterminate || (e.stored.State == store.Executing && len(e.sent) > 1)
}

func (m *model) vouchedFor(h human) bool { return !m.roster.unreachable && m.roster.deactivated != h }

func (m *model) supports(h human) bool {
	return h == "ana" || (h == "ben" && m.rules.benSupports) || (h == "cy" && m.roster.cySupports)
}

// mayDecide reports whether someone may reject, edit, escalate, revoke or settle.
func (m *model) mayDecide(h human, e *expectation, at time.Time) bool {
	deputises := h == "dee" && (e.escalated || at.Sub(e.created) >= modelEscalateAfter)
	return m.vouchedFor(h) && (m.supports(h) || deputises)
}

func (m *model) mayApprove(h human, e *expectation, at time.Time) bool {
	return m.mayDecide(h, e, at) && !slices.Contains(e.makers, h)
}

func (m *model) mayOverride(h human, e *expectation) bool {
	commands := h == "max" || (h == "kim" && m.rules.kimCommands)
	return m.vouchedFor(h) && commands && e.action == "deploy" && !slices.Contains(e.makers, h)
}

func (m *model) oversees(h human) bool { return m.vouchedFor(h) && (h == "max" || h == "kim") }

func (m *model) owesReview(h human) bool {
	return m.any(func(e *expectation) bool {
		return e.override != nil && e.override.by == h && !e.closed && time.Since(e.overriddenAt) >= modelReviewWithin
	})
}

func (m *model) isPaused(action policy.ActionName) bool {
	return m.paused[""] || m.paused[string(action)]
}

// mayHaveHappened reports whether the same action on the same resource is in doubt.
func (m *model) mayHaveHappened(w wish) bool {
	return m.any(func(e *expectation) bool { return e.subject() == w.subject() && e.inDoubt() })
}

func (m *model) any(matches func(*expectation) bool) bool {
	return slices.ContainsFunc(m.asked, matches)
}
