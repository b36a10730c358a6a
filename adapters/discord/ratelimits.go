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

const everyRoute route = "*"

var minorID = regexp.MustCompile(`(/messages|/members)/[^/]+`)

func routeOf(request *http.Request) route {
	return route(request.Method + " " + minorID.ReplaceAllString(request.URL.Path, "$1"))
}

// rateLimits remembers the allowances that Discord has said are spent. Each 429 counts towards a ban of this
// address, so a call that would get one is not made.
type rateLimits struct {
	clock clockwork.Clock

	mu         sync.Mutex
	spentUntil map[route]time.Time
}

// limited leaves out the answers to interactions, which are exempt, and each of which has a route of its own.
func limited(request *http.Request) bool { return !strings.HasSuffix(request.URL.Path, "/callback") }

// pause returns how long the request must wait, or at most zero.
func (l *rateLimits) pause(request *http.Request) time.Duration {
	if !limited(request) {
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(l.clock.Until(l.spentUntil[everyRoute]), l.clock.Until(l.spentUntil[routeOf(request)]))
}

// learn reads the headers of the answer to a request.
func (l *rateLimits) learn(request *http.Request, answer http.Header) {
	switch {
	case !limited(request):
	case answer.Get("X-RateLimit-Global") != "":
		l.spend(everyRoute, answer.Get("Retry-After"))
	case answer.Get("X-RateLimit-Remaining") == "0":
		l.spend(routeOf(request), answer.Get("X-RateLimit-Reset-After"))
	}
}

func (l *rateLimits) spend(r route, resetAfter string) {
	seconds, _ := strconv.ParseFloat(resetAfter, 64) // garbled, it holds nothing up
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spentUntil[r] = l.clock.Now().Add(time.Duration(seconds * float64(time.Second)))
}
