package webhook

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/countersign-bot/countersign/bot"
)

const (
	// smallMessage is the size up to which headers, a body or a reply count only as part of their call.
	smallMessage = 4 << 10
	// headerCost is what a header takes besides its text.
	headerCost = 48
	// relayCost is how many times a relayed message counts, since the relay keeps copies of it.
	relayCost = 2

	bodyTimeout  = 30 * time.Second
	drainTimeout = 5 * time.Second
)

// lease is what one request holds of its agent's share.
type lease struct {
	caller bot.Caller
	share  *share
	// relayed is set for a request that [API.Relay] admitted.
	relayed bool
	headers int64 // the bytes held for them

	// The calls of a relayed request can run side by side, and outlive it.
	mu      sync.Mutex
	message int64 // the bytes held for the body, and later for the reply
	ended   bool
}

// admit authenticates a request and reads its body, within the agent's share. If it returns a lease, the caller
// must end it. If it returns none, it has already answered the request.
func (a *API) admit(w http.ResponseWriter, r *http.Request, relayed bool) (*lease, []byte) {
	caller, refused := a.authenticate(r)
	if refused != nil {
		a.refuseAndDrain(w, r, refused)
		return nil, nil
	}
	headers := max(headerSize(r)-smallMessage, 0)
	l := &lease{caller: caller, share: a.shares[caller.Agent], relayed: relayed, headers: headers}
	if refused := l.begin(); refused != nil {
		a.refuseAndDrain(w, r, refused)
		return nil, nil
	}
	body, refused := a.receive(w, r, l)
	if refused != nil {
		l.end()
		a.refuseAndDrain(w, r, refused)
		return nil, nil
	}
	return l, body
}

func headerSize(r *http.Request) int64 {
	size := len(r.RequestURI)
	for name, values := range r.Header {
		for _, value := range values {
			size += len(name) + len(value) + headerCost
		}
	}
	return int64(size)
}

func (l *lease) begin() *refusal {
	if refused := l.share.calls.take(1); refused != nil {
		return refused
	}
	refused := l.share.bytes.take(l.headers)
	if refused != nil {
		l.share.calls.release(1)
	}
	return refused
}

func (l *lease) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
	l.share.bytes.release(l.headers + l.message)
	l.share.calls.release(1)
}

// reserveMessage makes sure that the lease holds enough for a message of that size.
func (l *lease) reserveMessage(size int64) *refusal {
	if size <= smallMessage {
		return nil
	}
	if l.relayed {
		size *= relayCost
	}
	size = min(size, l.share.bytes.size-l.headers) // a reply can be larger than any request
	l.mu.Lock()
	defer l.mu.Unlock()
	if size <= l.message || l.ended {
		return nil
	}
	refused := l.share.bytes.take(size - l.message)
	if refused == nil {
		l.message = size
	}
	return refused
}

// releaseMessage gives back what was held for a message that is no longer in memory.
func (l *lease) releaseMessage() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.share.bytes.release(l.message)
	l.message = 0
}

// receive reads the body. One whose length is announced is refused, if at all, before any of it is read.
func (a *API) receive(w http.ResponseWriter, r *http.Request, l *lease) ([]byte, *refusal) {
	if r.ContentLength == 0 {
		return nil, nil
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout)) // the end of the body lifts it
	if r.ContentLength < 0 {
		return a.receiveChunks(r, l)
	}
	if r.ContentLength > a.MaxBody {
		return nil, a.oversized()
	}
	if refused := l.reserveMessage(r.ContentLength); refused != nil {
		return nil, refused
	}
	if refused := l.share.spend(a.Clock.Now(), r.ContentLength); refused != nil {
		return nil, refused
	}
	a.Admitted(r)
	body := make([]byte, r.ContentLength)
	_, err := io.ReadFull(r.Body, body)
	return body, readFailure(err)
}

// receiveChunks takes more of the share each time that the body has doubled.
func (a *API) receiveChunks(r *http.Request, l *lease) ([]byte, *refusal) {
	var body bytes.Buffer
	for room := min(smallMessage, a.MaxBody); ; room = min(2*room, a.MaxBody) {
		if refused := l.reserveMessage(room); refused != nil {
			return nil, refused
		}
		a.Admitted(r)
		_, err := io.CopyN(&body, r.Body, room+1-int64(body.Len()))
		switch {
		case int64(body.Len()) > a.MaxBody:
			return nil, a.oversized()
		case errors.Is(err, io.EOF):
			return body.Bytes(), l.share.spend(a.Clock.Now(), int64(body.Len()))
		case err != nil:
			return nil, readFailure(err)
		}
	}
}

func (a *API) oversized() *refusal {
	detail := fmt.Sprintf("The body is larger than max_body, %d bytes.", a.MaxBody)
	return &refusal{status: http.StatusRequestEntityTooLarge, detail: detail}
}

func readFailure(err error) *refusal {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		detail := fmt.Sprintf("The body must arrive within %s.", bodyTimeout)
		return &refusal{status: http.StatusRequestTimeout, detail: detail}
	default:
		return &refusal{status: http.StatusBadRequest, detail: "The body was cut off before its end."}
	}
}

// refuseAndDrain answers at once, and then discards the body. Many clients read nothing until they have sent all, and
// would see only a broken connection.
func (a *API) refuseAndDrain(w http.ResponseWriter, r *http.Request, refused *refusal) {
	if r.ContentLength == 0 {
		a.refuse(w, r, refused)
		return
	}
	connection := http.NewResponseController(w)
	_ = connection.EnableFullDuplex() // if this fails, the answer is only delayed until the body has arrived
	w.Header().Set("Connection", "close")
	answer := newReply(w.Header())
	a.refuse(answer, r, refused)
	answer.send(w)
	_ = connection.Flush() // the client may have gone
	_ = connection.SetReadDeadline(time.Now().Add(drainTimeout))
	_, _ = io.CopyN(io.Discard, r.Body, max(a.MaxBody, leastUnit)+1)
}

func (a *API) refuse(w http.ResponseWriter, r *http.Request, refused *refusal) {
	if refused.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if refused.retryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(refused.retryAfter.Seconds())))
	}
	_ = huma.WriteErr(a.huma, humago.NewContext(&huma.Operation{}, r, w), refused.status, refused.detail)
}
