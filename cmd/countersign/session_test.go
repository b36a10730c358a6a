//go:build unix

package main

import (
	"encoding/json"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
)

func TestTheCommandsWorkInASession(t *testing.T) {
	t.Parallel()
	host := startGateWith(t, []string{`actions: ["*"]`, "sessions: required\n    actions: [\"*\"]"})
	host.start("", "session", "open", "--subject", "customer").exits(1, "KEY=VALUE")
	host.start("", "run", "--action", "free", "--", "true").exits(125, "only in sessions")

	var session client.Session
	host.must(json.Unmarshal([]byte(host.start("", "session", "open", "--subject", "customer=a=b,c").exits(0)), &session))
	agent := host.agentSide
	agent.token = session.Token
	agent.start("", "run", "--action", "free", "--", "true").exits(0)
	agent.before("call-1", "Fetch", `{"retries": 1}`).allows()
	agent.start(hookEvent("PostToolUse", "call-1", "Fetch", `{"retries": 1}`), "hook").exits(0)
	proposing := agent.start("", "propose", "remote")
	host.approve("a=b,c")
	proposing.exits(0)

	host.start("", "session", "end", session.ID).exits(0)
	agent.before("call-2", "Fetch", `{}`).blocks("has ended")
}
