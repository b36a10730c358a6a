package lifecycle

import (
	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/store"
)

// SignedOff ends a reserved proposal that has no call to make. It is committed along with [Reserved], so the outcome
// of a sign-off is never unknown. Only now does an answer become the result, which the agent sees.
type SignedOff struct{}

func (SignedOff) apply(m *move) {
	ending := Answered{Outcome: store.Accepted, Detail: "nothing was called"}
	if m.p.Plan.NeedsAnswer {
		if ending.Result, m.err = json.Marshal(map[string]string{"answer": m.p.Answer}); m.err != nil {
			return
		}
	}
	ending.apply(m)
}
