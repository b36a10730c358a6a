//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// A fault is given the real gate's answer to one call, and sends something else.
type fault func(w http.ResponseWriter, r *http.Request, answer string)

func replacing(pattern, replacement string) fault {
	return func(w http.ResponseWriter, _ *http.Request, answer string) {
		_, _ = io.WriteString(w, regexp.MustCompile(pattern).ReplaceAllString(answer, replacement))
	}
}

// behind puts a proxy before the gate, which spoils the answers to calls whose path ends so.
func (g *liveGate) behind(t *testing.T, suffix string, spoil fault) agentSide {
	target, err := url.Parse(g.url)
	g.must(err)
	var spoilt atomic.Bool
	proxy := httputil.NewSingleHostReverseProxy(target)
	address := serveFunc(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, suffix) {
			proxy.ServeHTTP(w, r)
			return
		}
		answer := httptest.NewRecorder()
		proxy.ServeHTTP(answer, r)
		spoilt.Store(true)
		spoil(w, r, answer.Body.String())
	})
	t.Cleanup(func() {
		if !spoilt.Load() {
			t.Error("the fault was never reached")
		}
	})
	return agentSide{TB: t, url: address, token: g.token, folder: t.TempDir()}
}

func (a agentSide) wantClosed(wait string) {
	a.Helper()
	hook := a.before(a.Name(), "Fetch", fmt.Sprintf(`{"n": %q}`, a.Name()), "--wait", wait)
	run := a.start("", "run", "--action", "free", "--wait", wait, "touch", "ran")
	hook.blocks("Countersign blocked this tool call")
	run.exits(125)
	a.wantUntouched()
}

func TestNothingRunsWhenTheGateIsDownSlowOrTalksNonsense(t *testing.T) {
	t.Parallel()
	g := startGate(t)
	faults := map[string]fault{
		"html":         replacing(`(?s).+`, "<html>Sign in</html>"),
		"empty":        replacing(`(?s).+`, "{}"),
		"wrong id":     replacing(`"id":"\w+"`, `"id":"0000000000"`),
		"wrong state":  replacing(`"state":"\w+"`, `"state":"executed"`),
		"wrong digest": replacing(`sha256:`, `sha256:0`),
		"slow":         func(_ http.ResponseWriter, r *http.Request, _ string) { <-r.Context().Done() },
		"redirect": func(w http.ResponseWriter, r *http.Request, _ string) {
			http.Redirect(w, r, g.url+r.URL.Path, http.StatusTemporaryRedirect)
		},
	}
	var cases sync.WaitGroup // they only wait, so -parallel need not hold them back
	for _, step := range []string{"proposals", "claim"} {
		for name, spoil := range faults {
			wait := "1h"
			if name == "slow" {
				wait = "3s"
			}
			cases.Go(func() { t.Run(step+" "+name, func(t *testing.T) { g.behind(t, step, spoil).wantClosed(wait) }) })
		}
	}
	t.Run("down", func(t *testing.T) {
		stopped := httptest.NewServer(http.NotFoundHandler())
		stopped.Close()
		agentSide{TB: t, url: stopped.URL, token: g.token, folder: t.TempDir()}.wantClosed("500ms")
	})
	t.Run("hangs up", func(t *testing.T) {
		url := serveFunc(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		agentSide{TB: t, url: url, token: g.token, folder: t.TempDir()}.wantClosed("500ms")
	})
	t.Run("an honest proxy", func(t *testing.T) {
		a := g.behind(t, "claim", replacing(`^$`, ""))
		a.before("honest", "Fetch", "{}").allows()
		a.start("", "run", "--action", "free", "true").exits(0)
	})
	cases.Wait()
}
