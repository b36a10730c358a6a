// Package client is the Go client of the agents' API, and the middleware with which an executor or the
// receiver of callbacks checks what Countersign sends. It imports nothing from the rest of Countersign.
//
// It fails closed: after any error, the action must not be run.
package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	// longestPoll keeps a waiting call well within the idle time-outs of common proxies.
	longestPoll = 50 * time.Second
	// outageWhileWaiting is long enough for a server to restart.
	outageWhileWaiting = 2 * time.Minute
)

// Config says how to reach the gate. Only URL and Token are required.
type Config struct {
	URL   string
	Token string
	// Transport defaults to [http.DefaultTransport].
	Transport http.RoundTripper
	// Timeout bounds each try, beyond any time that it asks the server to wait. The default is 45 seconds,
	// since a proposal's facts are read before it is answered.
	Timeout time.Duration
	// RetryFor is how long a call is tried again, where that is safe. The default is 5 seconds; a negative
	// one turns retries off.
	RetryFor time.Duration
}

// FromEnvironment reads COUNTERSIGN_URL and COUNTERSIGN_TOKEN.
func FromEnvironment() (Config, error) {
	config := Config{URL: os.Getenv("COUNTERSIGN_URL"), Token: os.Getenv("COUNTERSIGN_TOKEN")}
	if config.URL == "" || config.Token == "" {
		return Config{}, errors.New(
			"set COUNTERSIGN_URL to the server's address, and COUNTERSIGN_TOKEN to the agent's token")
	}
	return config, nil
}

// Client makes one agent's calls. It is safe for concurrent use.
type Client struct {
	base     *url.URL
	token    string
	http     *http.Client
	timeout  time.Duration
	retryFor time.Duration
}

// New returns a client. It makes no call.
func New(config Config) (*Client, error) {
	base, err := url.Parse(strings.TrimSpace(config.URL))
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, errors.New("the address of Countersign must start with https:// or http://")
	}
	return &Client{
		base: base, token: strings.TrimSpace(config.Token),
		timeout: cmp.Or(config.Timeout, 45*time.Second), retryFor: cmp.Or(config.RetryFor, 5*time.Second),
		http: &http.Client{
			Transport:     config.Transport,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// Options say how a proposal is made. The zero value answers at once, and lets an identical request join it.
type Options struct {
	// Key is the idempotency key. With one, the call is tried again after any fault; without, only after
	// one that shows that nothing was proposed.
	Key string
	// Wait holds the answer until the proposal is ready, or for this long: at most five minutes.
	Wait time.Duration
	// UntilReceived makes identical requests join the proposal until [Client.Receive] is called for it, and
	// no longer. It is for callers that cannot tell a retry from a new request, and so cannot choose a key.
	UntilReceived bool
}

// post returns the call that proposes the body.
func (o Options) post(path string, body any) call {
	propose := call{
		method:     http.MethodPost,
		path:       path,
		query:      url.Values{},
		body:       body,
		key:        o.Key,
		wait:       o.Wait,
		repeatable: o.Key != "",
	}
	if o.UntilReceived {
		propose.query.Set("join", JoinUntilReceived)
	}
	return propose
}

// Propose sends one exact action. A denial is no error: look at the state.
func (c *Client) Propose(ctx context.Context, request Request, options Options) (Proposal, error) {
	p, err := c.proposal(ctx, options.post("proposals", request))
	if err == nil && p.Action != request.Action {
		return Proposal{}, fmt.Errorf("%w: it is about another action", ErrBadReply)
	}
	return p, err
}

// Get reads a proposal as it stands.
func (c *Client) Get(ctx context.Context, id string) (Proposal, error) {
	return c.proposal(ctx, call{method: http.MethodGet, path: pathOf(id, ""), repeatable: true})
}

// Find returns the proposal that was made under an idempotency key, or its newest successor. It never makes one.
func (c *Client) Find(ctx context.Context, key string) (Proposal, error) {
	return c.proposal(ctx, call{method: http.MethodGet, path: "proposals/by-key", key: key, repeatable: true})
}

// Poll returns the proposal, or its newest successor, once it is ready or that time has passed.
func (c *Client) Poll(ctx context.Context, id string, wait time.Duration) (Proposal, error) {
	p, err := c.proposal(ctx, call{
		method: http.MethodGet, path: pathOf(id, ""), wait: pollTime(wait),
		repeatable: true, retryFor: outageWhileWaiting,
	})
	if err == nil && !strings.EqualFold(p.ID, id) && p.Supersedes == "" {
		return Proposal{}, fmt.Errorf("%w: it is about another proposal", ErrBadReply)
	}
	return p, err
}

func pollTime(wait time.Duration) time.Duration { return max(min(wait, longestPoll), time.Millisecond) }

// Wait returns the proposal, or its newest successor, once it is ready. It waits out a restart of the server.
func (c *Client) Wait(ctx context.Context, p Proposal) (Proposal, error) {
	return pollUntilReady(p, func(p Proposal) (Proposal, error) { return c.Poll(ctx, p.ID, longestPoll) })
}

func pollUntilReady[T interface{ Ready() bool }](latest T, poll func(T) (T, error)) (_ T, err error) {
	for err == nil && !latest.Ready() {
		atLeast := time.After(100 * time.Millisecond) // a server that is stopping answers at once
		latest, err = poll(latest)
		if err == nil && !latest.Ready() {
			<-atLeast
		}
	}
	return latest, err
}

// Withdraw takes a proposal back, until it starts to run.
func (c *Client) Withdraw(ctx context.Context, id string) (Proposal, error) {
	p, err := c.proposal(ctx, call{method: http.MethodPost, path: pathOf(id, "withdraw"), repeatable: true})
	if err == nil && p.State != Withdrawn {
		return Proposal{}, fmt.Errorf("%w: it does not confirm the withdrawal", ErrBadReply)
	}
	return p, err
}

// Claim uses up the approval of an action that the agent runs itself, for exactly these arguments. It
// succeeds once. Run the action only if it returns no error, and then call [Client.Report].
func (c *Client) Claim(ctx context.Context, id string, args json.RawMessage) (Proposal, error) {
	p, err := c.proposal(ctx, call{method: http.MethodPost, path: pathOf(id, "claim"), body: Claim{args}})
	if err == nil && (!strings.EqualFold(p.ID, id) || p.State != Executing) {
		return Proposal{}, fmt.Errorf("%w: it does not grant the claim", ErrBadReply)
	}
	return p, err
}

// Report says what came of a claim.
func (c *Client) Report(ctx context.Context, id string, outcome Outcome) (Proposal, error) {
	return c.proposal(ctx, call{method: http.MethodPost, path: pathOf(id, "outcome"), body: outcome, repeatable: true})
}

// Receive says that a finished proposal's outcome has been handed over. See [Options.UntilReceived].
func (c *Client) Receive(ctx context.Context, id string) (Proposal, error) {
	return c.proposal(ctx, call{method: http.MethodPost, path: pathOf(id, "receipt"), repeatable: true})
}

// Actions lists what the agent may propose.
func (c *Client) Actions(ctx context.Context) ([]Action, error) {
	list, err := do[ActionList](ctx, c, call{method: http.MethodGet, path: "actions", repeatable: true})
	return list.Actions, err
}

// Action returns the action of this name, which a glob may cover, and whether the agent may propose it.
func (c *Client) Action(ctx context.Context, name string) (action Action, offered bool, err error) {
	lookUp := call{method: http.MethodGet, path: "actions", query: url.Values{"name": {name}}, repeatable: true}
	list, err := do[ActionList](ctx, c, lookUp)
	// An older server lists them all.
	i := slices.IndexFunc(list.Actions, func(a Action) bool { return a.Name == name })
	if err != nil || i < 0 {
		return Action{}, false, err
	}
	return list.Actions[i], true, nil
}

func pathOf(id, verb string) string { return "proposals/" + url.PathEscape(id) + "/" + verb }

func (c *Client) proposal(ctx context.Context, request call) (Proposal, error) {
	p, err := do[Proposal](ctx, c, request)
	if err == nil && !p.plausible() {
		return Proposal{}, fmt.Errorf("%w: it is not a proposal", ErrBadReply)
	}
	return p, err
}
