package review

import (
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

// answerQuestion is [press.decide] for an approval that must come with an answer.
func (b press) answerQuestion(found seat, question policy.Question) (bot.Answer, *policy.Refusal) {
	form := card.AnswerForm(b.request, found.tx.Proposal, question)
	if b.values == nil {
		return bot.Answer{Kind: bot.OpenForm, Form: form}, nil
	}
	answer, grounds, faults := card.ReadAnswer(question, b.values)
	if len(faults) > 0 {
		return bot.Answer{Kind: bot.FixForm, Form: form, Errors: faults}, nil
	}
	if len(question.Choices) == 0 { // choices were masked as they were frozen
		answer = found.tx.Scrub(answer)
	}
	found.decided.Answer = answer
	return b.takeSigned([]seat{found}, grounds, func() bot.Answer { return b.confirmation(found.tx) })
}
