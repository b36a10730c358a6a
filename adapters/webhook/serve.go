package webhook

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/bot/aside"
)

// ServeHTTP answers /v1/ and /openapi.json.
func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if _, pattern := a.routes.Handler(r); !strings.Contains(pattern, "/v1/") { // it needs no token, and reads no body
		a.routes.ServeHTTP(w, r)
		return
	}
	l, body := a.admit(w, r, false)
	if l == nil {
		return
	}
	defer l.end()
	a.serve(w, r, l, body)
}

// Relay admits an agent's request in another protocol, or refuses it. It gives serve the request's body, and a
// handler for the API calls that it makes to answer the request. Those calls count as part of the request.
func (a *API) Relay(w http.ResponseWriter, r *http.Request, serve func(body []byte, calls http.Handler)) {
	l, body := a.admit(w, r, true)
	if l == nil {
		return
	}
	defer l.end()
	serve(body, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // it is in memory
		a.serve(w, r, l, body)
	}))
}

// call is one admitted call of the API.
type call struct {
	*lease
	// slot is the quota from which the call has taken weight. It means nothing while weight is zero.
	slot   quota
	weight int64
	// wait is set by a handler whose answer must wait for the proposal.
	wait *wait
}

type callKey struct{}

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

func (a *API) serve(w http.ResponseWriter, r *http.Request, l *lease, body []byte) {
	c := &call{lease: l}
	defer c.releaseSlot()
	if r.URL.RawQuery == "" {
		a.answer(w, r, c, body)
		return
	}
	aside.Run(func() { a.answer(w, r, c, body) })
	switch {
	case c.wait == nil:
	case c.wait.forBatch:
		report, err := a.Agents.WaitForBatch(r.Context(), c.caller, c.wait.id, c.wait.timeout, c)
		a.releaseBatch(w, r, c, report, err)
	default:
		report, err := a.Agents.Wait(r.Context(), c.caller, c.wait.id, c.wait.timeout, c)
		a.release(w, r, c, report, err)
	}
}

// answer runs the call's handler once it has a slot, and sends the reply unless that must wait.
func (a *API) answer(w http.ResponseWriter, r *http.Request, c *call, body []byte) {
	if refused := c.awaitFirstSlot(r, int64(len(body))); refused != nil {
		a.refuse(w, r, refused)
		return
	}
	routed := r.WithContext(context.WithValue(r.Context(), callKey{}, c))
	routed.Body = io.NopCloser(bytes.NewReader(body))
	answer := newReply(w.Header())
	a.routes.ServeHTTP(answer, routed)
	if c.wait == nil {
		a.deliver(w, r, c, answer)
		return
	}
	c.wait.status = answer.status
	c.releaseSlot()
	if !c.relayed { // a relay keeps its copy
		c.releaseMessage()
	}
}

// awaitFirstSlot picks the quota by what the call will have in memory.
func (c *call) awaitFirstSlot(r *http.Request, bodySize int64) *refusal {
	isCollection := r.URL.Path == "/v1/proposals"
	proposes := isCollection && r.Method == http.MethodPost
	endsSession := r.Method == http.MethodDelete // it must not wait for the session's own reads
	judging := c.share.judging
	switch {
	case r.URL.Path == batchesPath: // even a short body can list many items, each with its facts
		return c.awaitSlot(r.Context(), judging, min(max(bodySize, judging.size/maxBatches), judging.size))
	case proposes && bodySize <= smallMessage, r.URL.Path == "/v1/actions", endsSession:
		return nil
	case proposes, bodySize > judging.size/maxReads:
		return c.awaitSlot(r.Context(), judging, min(bodySize, judging.size))
	case isCollection, strings.HasPrefix(r.URL.Path, batchesPath):
		return c.awaitReadSlots(r.Context(), readsPerPage)
	default:
		return c.awaitReadSlots(r.Context(), 1)
	}
}

// awaitReadSlots waits for read slots. It gives up as soon as unread replies hold too many of them.
func (c *call) awaitReadSlots(ctx context.Context, weight int64) *refusal {
	flowing := c.share.stalls.whileFlowing()
	if flowing.Err() != nil {
		return c.share.bytes.exceeded()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(flowing, cancel)()
	refused := c.awaitSlot(ctx, c.share.reading, weight)
	if refused != nil && flowing.Err() != nil {
		return c.share.bytes.exceeded()
	}
	return refused
}

func (c *call) awaitSlot(ctx context.Context, slot quota, weight int64) *refusal {
	refused := slot.await(ctx, weight)
	if refused == nil {
		c.slot = slot
		c.weight = weight
	}
	return refused
}

func (c *call) releaseSlot() {
	if c.weight > 0 {
		c.slot.release(c.weight)
		c.weight = 0
	}
}

// deliver sends a reply, which counts against the agent's share until the agent has read it.
func (a *API) deliver(w http.ResponseWriter, r *http.Request, c *call, answer *reply) {
	refused := c.reserveMessage(int64(answer.Len()))
	switch {
	case refused == nil:
		c.releaseSlot()
		answer.send(w)
	case c.weight > 0 && !c.relayed:
		// It keeps its slot instead, so that no more replies are made until the agent reads some.
		if c.slot == c.share.reading {
			c.share.stalls.add(c.weight)
			defer c.share.stalls.add(-c.weight)
		}
		answer.send(w)
	default:
		c.releaseSlot()
		a.refuse(w, r, &refusal{http.StatusServiceUnavailable,
			"The call was accepted, but there is no room for its reply. Repeat it. " + refused.detail, time.Second})
	}
}

// reply is an answer in memory, whose size is known before it is sent.
type reply struct {
	bytes.Buffer
	header http.Header
	status int
}

func newReply(header http.Header) *reply { return &reply{header: header, status: http.StatusOK} }

func (r *reply) Header() http.Header    { return r.header }
func (r *reply) WriteHeader(status int) { r.status = status }

func (r *reply) send(w http.ResponseWriter) {
	w.Header().Set("Content-Length", strconv.Itoa(r.Len()))
	w.WriteHeader(r.status)
	_, _ = r.WriteTo(w) // fails only if the agent has gone
}
