package gate_test

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/store"
)

func (i *deskItem) isSignOff() bool { return i.action == "sign" || i.action == "ask" }

// askQuestion has two people answer a new question at once.
func (d *desk) askQuestion() {
	r := d.newRequest()
	item := d.addItem(r, "ask")
	d.submit(r)
	d.check()
	d.press(d.prepare(item, card.Approve), d.prepare(item, card.Approve))
}

// checkSignOff takes the news that a sign-off is executed as its call, since the agent acts on that.
func (d *desk) checkSignOff(item *deskItem, told bot.Report) {
	d.require(told.State != store.Indeterminate, "%s sends nothing, and its outcome is unknown", item)
	if told.State != store.Executed {
		d.require(len(told.Result) == 0, "%s is %s, and has the result %s", item, told.State, told.Result)
		return
	}
	if item.action == "ask" {
		d.checkAnswer(item, told)
	}
	if d.ended[told.ID] || item.request.unread { // then people's authority may have changed since
		return
	}
	c := deskCall{id: told.ID, at: time.Now()}
	d.must(json.Unmarshal(told.Args, &c.args))
	d.require(!d.refused[c.id] && !item.request.halted, "%s was signed off after it was stopped", item)
	d.checkApprovals(item, c)
	if item.request.inOrder {
		for _, earlier := range item.request.items[:item.place] {
			d.require(d.succeeded(earlier, c), "%s was signed off, though %s had not succeeded", item, earlier)
		}
	}
	d.reach("signed off")
}

// checkAnswer requires that one person's answer was taken, on the question's own card, and that the agent has it.
func (d *desk) checkAnswer(item *deskItem, told bot.Report) {
	var given []string
	for _, p := range d.presses {
		if p.verb == card.Approve && p.shown.Key == string(told.ID) {
			given = append(given, p.chosen(card.AnswerField))
		}
	}
	var result struct {
		Answer string `json:"answer"`
	}
	d.must(json.Unmarshal(told.Result, &result))
	d.require(slices.Equal(given, []string{result.Answer}), "%s was answered %q, and the agent has %s",
		item, given, told.Result)
	if !d.ended[told.ID] {
		d.reach("answered")
	}
}

// chosen returns the label of what the person chose in the form.
func (p *deskPress) chosen(name card.FieldName) string {
	for _, field := range p.form.Fields {
		for _, choice := range field.Choices {
			if field.Name == name && choice.Value == p.Values[name] {
				return choice.Label
			}
		}
	}
	return ""
}
