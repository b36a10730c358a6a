package engine

import (
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Executors are those of the settings, by name.
type Executors map[policy.ExecutorName]bot.Executor

// Terms returns those of an executor. One that has left the settings has none, and gets no call.
func (e Executors) Terms(name policy.ExecutorName) bot.ExecutorTerms {
	if executor := e[name]; executor != nil {
		return executor.Terms()
	}
	return bot.ExecutorTerms{}
}

// Concurrency returns how many calls the executor may get at once.
func (e Executors) Concurrency(name policy.ExecutorName) int {
	return max(1, e.Terms(name).Concurrency)
}

// destination returns where a proposal's call would go now, and with which class of credential.
func (e Executors) destination(name policy.ExecutorName, plan policy.Plan) policy.Call {
	if plan.SignOff {
		return policy.Call{Destination: "none", Credential: "none"}
	}
	if plan.Caller {
		return policy.Call{Destination: "caller", Credential: "the agent's own"}
	}
	return e.Terms(name).Call
}

// Moved reports whether the executor's address or credential is no longer the one in the intent.
func (e Executors) Moved(p store.Proposal, intent policy.Intent) bool {
	intent.Call.HTTP, intent.Call.Tool = nil, nil
	return e.destination(p.Executor, p.Plan) != intent.Call
}
