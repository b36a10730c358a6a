//go:build linux

package faultrun

import (
	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/client"
)

// checkAnswer requires that the agent has the answer of the one person whose decision counts. Two people answer
// each question at once, each with their own name.
func (r *run) checkAnswer(j *job, p client.Proposal) {
	if j.manner != asked {
		return
	}
	r.count("answers: given to the agent")
	var result struct {
		Answer person `json:"answer"`
	}
	err := json.Unmarshal(p.Result, &result)
	isDeciders := len(p.Decisions) == 1 && person(p.Decisions[0].By) == result.Answer
	if err != nil || !isDeciders || !j.clicked(p.ID, choice{result.Answer, approve}) {
		r.breach(falseAnswer, "%s: %s", p.Result, describe(p))
	}
}
