package webhook

import (
	"context"
	"crypto/subtle"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/countersign-bot/countersign/policy"
)

type agentKey struct{}

func agentOf(ctx context.Context) policy.AgentName { return ctx.Value(agentKey{}).(policy.AgentName) }

func (a *api) authenticate(ctx huma.Context, next func(huma.Context)) {
	agent, known := a.identify(ctx.Header("Authorization"))
	if !known {
		ctx.SetHeader("WWW-Authenticate", "Bearer")
		_ = huma.WriteErr(a.huma, ctx, http.StatusUnauthorized, "Send an agent's token as Authorization: Bearer TOKEN.")
		return
	}
	next(huma.WithValue(ctx, agentKey{}, agent))
}

// identify returns the one agent whose token this is. A token that two agents have come to share names neither.
func (a *api) identify(authorization string) (policy.AgentName, bool) {
	scheme, presented, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return "", false
	}
	presented = strings.TrimSpace(presented)
	var found policy.AgentName
	for agent, tokens := range a.Tokens {
		for _, token := range tokens() {
			if subtle.ConstantTimeCompare([]byte(token), []byte(presented)) == 0 {
				continue
			}
			if found != "" && found != agent {
				return "", false
			}
			found = agent
		}
	}
	return found, found != ""
}
