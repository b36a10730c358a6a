package client_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/countersign-bot/countersign/adapters/client"
)

// script answers each call with the next of its replies, and the last one for ever.
type script struct {
	replies []reply
	calls   []*http.Request
}

type reply struct {
	status           int
	body, retryAfter string
}

var (
	lostReply   = reply{}
	storeAway   = reply{http.StatusServiceUnavailable, `{"detail": "The store is away."}`, "1"}
	badGateway  = reply{http.StatusBadGateway, "<html>", ""}
	queueIsFull = reply{http.StatusTooManyRequests, `{"detail": "Nothing was proposed."}`, "60"}
	request     = client.Request{Action: "email.send", Args: []byte(`{"n": 9007199254740993}`)}
)

func proposal(id string, state client.State, done bool) reply {
	return reply{status: http.StatusOK, body: fmt.Sprintf(`{"id": %q, "action": "email.send", "digest": "sha256:0", "state": %q, "done": %t}`, id, state, done)}
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	next := s.replies[min(len(s.calls), len(s.replies)-1)]
	s.calls = append(s.calls, r)
	if next == lostReply {
		return nil, errors.New("the connection was lost")
	}
	w := httptest.NewRecorder()
	w.Header().Set("Retry-After", next.retryAfter)
	w.Header().Set("Location", "http://elsewhere.invalid/")
	w.WriteHeader(next.status)
	_, _ = w.WriteString(next.body)
	return w.Result(), nil
}

func scripted(t *testing.T, replies ...reply) (*client.Client, *script) {
	s := &script{replies: replies}
	c, err := client.New(client.Config{URL: "http://gate.invalid/", Token: "token", Transport: s})
	if err != nil {
		t.Fatal(err)
	}
	return c, s
}

func TestACallIsTriedAgainOnlyWhereThatIsSafe(t *testing.T) {
	keyless := func(ctx context.Context, c *client.Client) (client.Proposal, error) {
		return c.Propose(ctx, request, client.Options{})
	}
	keyed := func(ctx context.Context, c *client.Client) (client.Proposal, error) {
		return c.Propose(ctx, request, client.Options{Key: "k"})
	}
	claim := func(ctx context.Context, c *client.Client) (client.Proposal, error) {
		return c.Claim(ctx, "a", request.Args)
	}
	for name, test := range map[string]struct {
		call    func(context.Context, *client.Client) (client.Proposal, error)
		first   reply
		retried bool
	}{
		"with a key, a lost reply":       {keyed, lostReply, true},
		"with a key, a proxy's error":    {keyed, badGateway, true},
		"with a key, a full queue":       {keyed, queueIsFull, false},
		"with a key, a refusal":          {keyed, reply{http.StatusUnprocessableEntity, `{"detail": "No."}`, ""}, false},
		"with a key, a redirect":         {keyed, reply{http.StatusTemporaryRedirect, "", ""}, false},
		"without a key, a lost reply":    {keyless, lostReply, false},
		"without a key, a proxy's error": {keyless, badGateway, false},
		"without a key, the store away":  {keyless, storeAway, true},
		"a claim whose reply is lost":    {claim, lostReply, false},
		"a claim with the store away":    {claim, storeAway, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, s := scripted(t, test.first, proposal("a", client.Executing, false))
				_, err := test.call(t.Context(), c)
				if retried := len(s.calls) == 2; retried != test.retried || (err == nil) != test.retried {
					t.Errorf("it made %d calls, and ended with %v", len(s.calls), err)
				}
			})
		})
	}
}

func TestRetriesEndWithTheServersOwnWords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := scripted(t, storeAway)
		_, err := c.Get(t.Context(), "a")
		if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Detail != "The store is away." || len(s.calls) > 6 {
			t.Errorf("it made %d calls, and ended with %v", len(s.calls), err)
		}
	})
}

func TestARefusalNamesTheFieldAtFault(t *testing.T) {
	for body, want := range map[string]string{
		`{"detail": "No.", "errors": [{"location": "on_behalf_of"}, {"location": "args.to"}]}`: "on_behalf_of",
		`{"detail": "on_behalf_of is only mentioned here."}`:                                   "",
	} {
		c, _ := scripted(t, reply{status: http.StatusUnprocessableEntity, body: body})
		_, err := c.Propose(t.Context(), request, client.Options{})
		if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Field != want {
			t.Errorf("%s gave %#v, want the field %q", body, err, want)
		}
	}
}

func TestWaitingOutlastsARestartAndFollowsASuccessor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		successor := proposal("b", client.Pending, false)
		successor.body = `{"supersedes": "a", ` + successor.body[1:]
		c, s := scripted(t, lostReply, badGateway, successor, storeAway, proposal("b", client.Executed, true))
		p, err := c.Wait(t.Context(), client.Proposal{ID: "a", State: client.Superseded, Done: true})
		if last := s.calls[len(s.calls)-1].URL; err != nil || !p.Ran() || last.Path != "/v1/proposals/b" {
			t.Errorf("got %+v, %v from %s", p, err, last)
		}
	})
}

func TestNonsenseGrantsNoClaim(t *testing.T) {
	for _, nonsense := range []reply{
		{status: http.StatusOK, body: "<html>Welcome</html>"}, {status: http.StatusOK, body: "{}"}, {status: http.StatusOK},
		proposal("another", client.Executing, false), proposal("a", client.Approved, false), proposal("a", "fine", false),
	} {
		c, _ := scripted(t, nonsense)
		if _, err := c.Claim(t.Context(), "a", request.Args); !errors.Is(err, client.ErrBadReply) {
			t.Errorf("%s: got %v", nonsense.body, err)
		}
	}
}

func TestAnIdStaysInItsPlaceInThePath(t *testing.T) {
	c, s := scripted(t, proposal("a", client.Pending, false))
	for _, id := range []string{"a/withdraw", "../actions", "..", "a?wait=5m", ""} {
		s.calls = nil
		if _, err := c.Withdraw(t.Context(), id); err == nil {
			if path := s.calls[0].URL.EscapedPath(); !strings.HasPrefix(path, "/v1/proposals/") || strings.Count(path, "/") != 4 {
				t.Errorf("%q led to %s", id, path)
			}
		}
	}
}
