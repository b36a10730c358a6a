package discord

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
)

// route names the calls that share an allowance: one method on one channel or server.
type route string

var minorID = regexp.MustCompile(`(/messages|/members)/[^/]+`)

func routeOf(request *http.Request) route {
	return route(request.Method + " " + minorID.ReplaceAllString(request.URL.Path, "$1"))
}

// allowance is what Discord last said of a route, and the calls that it had not yet answered.
type allowance struct {
	limit, remaining int // the limit is zero until Discord has named one
	reset            time.Time
	inFlight         int
}

// rateLimits keeps calls within what Discord allows. Each 429 counts towards a ban of this address, so a call that
// would get one is not made. discordgo's limiter would sleep instead, whatever the context says, and would let one
// slow call hold up the others on its route.
type rateLimits struct {
	clock clockwork.Clock

	mu          sync.Mutex
	allowances  map[route]allowance
	globalReset time.Time
}

// limited leaves out the answers to interactions, which are exempt, and each of which has a route of its own.
func limited(request *http.Request) bool { return !strings.HasSuffix(request.URL.Path, "/callback") }

// reserve returns how long the request must wait. If that is zero, the request may go, and release must follow.
func (l *rateLimits) reserve(request *http.Request) time.Duration {
	if !limited(request) {
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	key := routeOf(request)
	a := l.allowances[key]
	if pause := max(l.clock.Until(l.globalReset), a.pause(l.clock.Now())); pause > 0 {
		return pause
	}
	a.inFlight++
	l.allowances[key] = a
	return 0
}

func (a allowance) pause(now time.Time) time.Duration {
	switch current := now.Before(a.reset); {
	case current && a.inFlight >= a.remaining:
		return a.reset.Sub(now)
	case !current && a.limit > 0 && a.inFlight >= a.limit:
		return defaultThrottle // no answer has said yet when the new allowance ends
	default:
		return 0
	}
}

// release ends a reservation, and learns from the headers of the answer, which are nil if there was none.
func (l *rateLimits) release(request *http.Request, answer http.Header) {
	if !limited(request) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	key := routeOf(request)
	a := l.allowances[key]
	a.inFlight--
	if remaining, err := strconv.Atoi(answer.Get("X-RateLimit-Remaining")); err == nil {
		a.remaining = remaining
		a.limit, _ = strconv.Atoi(answer.Get("X-RateLimit-Limit")) // zero, which means unknown, if it is malformed
		a.reset = l.after(answer.Get("X-RateLimit-Reset-After"))
	}
	l.allowances[key] = a
	if answer.Get("X-RateLimit-Global") != "" {
		l.globalReset = l.after(answer.Get("Retry-After"))
	}
}

func (l *rateLimits) after(header string) time.Time {
	seconds, _ := strconv.ParseFloat(header, 64) // a malformed header means no wait
	return l.clock.Now().Add(time.Duration(seconds * float64(time.Second)))
}
