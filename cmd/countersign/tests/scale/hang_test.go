package scale

import (
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/store/storetest"
)

// BenchmarkHang reports the slowest answer while something that the gate calls never answers. Each round has a
// new server, which has looked nobody up, and more approvals than the executor has slots.
func BenchmarkHang(b *testing.B) {
	for _, hang := range []struct {
		name  string
		begin func(*deployment) (lift func())
	}{
		{"the executor", func(d *deployment) func() { d.hanging.Lock(); return d.hanging.Unlock }},
		{"Slack's API", hangSlack},
	} {
		b.Run(hang.name, func(b *testing.B) {
			var slowest time.Duration
			for b.Loop() {
				slowest = max(slowest, slowestAnswer(deploy(b, storetest.SQLite(b)), hang.begin))
			}
			b.ReportMetric(milliseconds(slowest), "slowest-ms")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func hangSlack(d *deployment) (lift func()) {
	var lifts []func()
	for _, method := range []slacktest.Method{
		slacktest.UserInfo, slacktest.ListGroups, slacktest.PostMessage, slacktest.PostEphemeral, slacktest.UpdateMessage, slacktest.OpenView, slacktest.ResponseURL,
	} {
		lifts = append(lifts, d.slack.Fail(method, slacktest.Hang()))
	}
	return func() {
		for _, lift := range lifts {
			lift()
		}
	}
}

func slowestAnswer(d *deployment, hang func(*deployment) (lift func())) (slowest time.Duration) {
	defer d.stop()
	acts := []func() slacktest.Ack{
		func() slacktest.Ack { return d.slack.Command(ann, "pending") },
		func() slacktest.Ack { return d.slack.Command(commander, "override") },
		func() slacktest.Ack { return d.slack.Command(sam, "pause quiet") },
	}
	for i := range 40 {
		card, label := d.slack.WaitMessage(support, d.propose("helper", "refund", "support")), "Approve and run"
		if i%10 == 0 {
			label = "Reject" // opens a form
		}
		acts = append(acts, func() slacktest.Ack { return d.slack.Press(ann, card, label) })
	}
	defer hang(d)()
	times := make(chan time.Duration)
	for _, act := range acts {
		go func() {
			times <- timed(func() {
				if err := act().Err; err != nil {
					d.Error(err)
				}
			})
		}()
	}
	for range acts {
		slowest = max(slowest, <-times)
	}
	return slowest
}
