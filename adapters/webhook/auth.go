package webhook

import (
	"context"
	"crypto/subtle"
	"strings"

	"github.com/countersign-bot/countersign/policy"
)

func agentOf(ctx context.Context) policy.AgentName { return callOf(ctx).agent }

// identify returns the agent whose token this is. A token that two agents share identifies neither.
func (a *API) identify(authorization string) (policy.AgentName, bool) {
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
