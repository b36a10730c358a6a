package gate_test

import (
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/store/storetest"
)

// replay plays a sequence that the model once found on a waiting deploy, and then checks every guarantee.
func replay(t *testing.T, chatAtFirst chatFault, play func(*simulation, *expectation)) {
	storetest.EachInBubble(t, func(t *testing.T, database storetest.Database) {
		s := newSimulation(t, database, 1, &milestones{times: map[string]int{}})
		s.setChat(chatAtFirst)
		deploy := wish{action: "deploy", args: orderArgs{Order: "1", Pin: modelSecret}}
		report, err := s.submit(deploy)
		s.must(err)
		s.expect(deploy, report)
		s.check()
		play(s, s.byID[report.ID])
		s.mendEverything()
		s.check()
		s.checkAtRest()
	})
}

func TestAnOverrideIsAnnouncedAfterAChatOutageLongerThanTheRetention(t *testing.T) {
	replay(t, chatRefuses, func(s *simulation, deploy *expectation) {
		offer, _ := s.command("max", "override %s INC-1 outage", deploy.id)
		request, _ := offer.Card.Buttons[0].Token.Parse()
		s.gate.People.Click(s.t.Context(), bot.Click{By: human("max").account(), Token: request.Token()})
		deploy.override = &overrideOffer{"max", request, time.Now()}
		time.Sleep(modelRetention + time.Second)
	})
}

func TestACardWhosePostGotNoAnswerIsMadeTrueThoughItExpiredInAnOutage(t *testing.T) {
	replay(t, chatDrops, func(s *simulation, _ *expectation) {
		s.setChat(chatRefuses)
		time.Sleep(2 * modelLifetime)
	})
}

func TestAFinishedProposalDoesNotAnswerARepeatOnceAnEarlierCallWasSentAgain(t *testing.T) {
	replay(t, chatWorks, func(s *simulation, _ *expectation) {
		note := s.newThread("note", "k9", 40, fate{false, drops})
		credit := s.newThread("credit", "k9", 40, succeeds)
		landNextTime := func() { s.shop.locked(func() { s.shop.fixed[note.wish.args.Memo] = succeeds }) }
		for _, step := range []func(){
			note.send, credit.send, credit.isApproved, landNextTime, s.waiting(3 * time.Second), credit.send,
		} {
			step()
			s.check()
		}
	})
}
