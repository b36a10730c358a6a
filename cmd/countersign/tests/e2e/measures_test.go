package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

const monthByTier = `
Reviews
  Tier          Proposed   For review   Decided   Rejected   Edited   Approved near expiry   Decisions
  observe       3          0            0         -          -        0                      0
  communicate   4          4            1         0 (0%)     0 (0%)   1                      1
  change        47         47           44        5 (11%)    1 (2%)   0                      44
  commit        2          2            1         0 (0%)     0 (0%)   0                      2
  prohibited    2          0            0         -          -        0                      0
  all           58         53           46        5 (11%)    1 (2%)   1                      47

Time to first review, and escalation
  Tier          Median   9 in 10   Longest   Escalated   Then abandoned
  observe       -        -         -         0           0
  communicate   7h 30m   7h 30m    7h 30m    2           2
  change        2m       10m       20m       0           0
  commit        30m      30m       30m       0           0
  prohibited    -        -         -         0           0
  all           5m       10m       7h 30m    2           2

Trouble
  Tier          Mismatches   Duplicates   Reversals   Incidents, approved   Incidents, unreviewed
  observe       0            0            0           0                     1
  communicate   1            2            0           1                     0
  change        1            0            2           0                     0
  commit        0            0            0           0                     0
  prohibited    0            0            0           0                     0
  all           2            2            2           1                     1

Overrides
  Tier          Given   Closed   Median to close   Longest
  observe       0       0        -                 -
  communicate   0       0        -                 -
  change        2       1        1d                1d
  commit        0       0        -                 -
  prohibited    0       0        -                 -
  all           2       1        1d                1d

Reviewer workload
  Reviewer   For       Decisions   Rejected   Edited   Median time
  Ann        support   23          0          1        5s
  Bob        support   22          5          0        10m
  Cat        support   2           0          0        2m

Waiting now
  Tier          Proposals   Oldest
  observe       0           -
  communicate   0           -
  change        0           -
  commit        1           2h
  prohibited    0           -
  all           1           2h

Worth a look
  Ann approves more and decides faster than others for support: approved 22 of 23, in a median of 5s. The others approved 19 of 24, in 10m.
  db.rotate was approved 20 times, and never rejected or edited. It is a candidate for a shadow allow rule.

Open now: 0 second looks, and 1 override (1 overdue).
`

// monthSeries has every counter and histogram that is not zero, under its tier, group and action.
var monthSeries = map[string]string{
	"observe support orders.lookup":  "executed=3 proposals=3 unreviewed_incidents=1",
	"communicate support email.send": "abandoned_after_escalation=2 approvals=1 approvals_close_to_expiry=1 decisions=1 duplicate_attempts=2 escalations=2 executed=1 expired=2 incidents=1 parameter_mismatches=1 proposals=4 reviews=4 time_to_first_review_seconds_count=1 time_to_first_review_seconds_sum=27000 withdrawn=1",
	"change support db.rotate":       "approvals=20 decisions=20 executed=20 proposals=20 reviews=20 time_to_first_review_seconds_count=20 time_to_first_review_seconds_sum=100",
	"change support orders.refund":   "approvals=16 decisions=22 edits=1 executed=16 parameter_mismatches=1 proposals=23 rejected=5 rejections=5 reversals=1 reviews=23 revoked=1 superseded=1 time_to_first_review_seconds_count=22 time_to_first_review_seconds_sum=13500",
	"change support record.set":      "approvals=2 decisions=2 executed=2 proposals=2 reversals=1 reviews=2 time_to_first_review_seconds_count=2 time_to_first_review_seconds_sum=180 verified=2",
	"change oncall deploy.release":   "executed=2 override_time_to_closure_seconds_count=1 override_time_to_closure_seconds_sum=86400 overrides=2 proposals=2 reviews=2",
	"commit support db.drop":         "approvals=1 decisions=2 executed=1 proposals=1 reviews=1 time_to_first_review_seconds_count=1 time_to_first_review_seconds_sum=1800",
	"commit support orders.refund":   "proposals=1 reviews=1",
	"prohibited (none) (unknown)":    "denied=2 proposals=2",
}

func TestAScriptedMonthGivesExactlyItsMeasures(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		m := month{w, w.clock.Now()}
		m.play()
		w.eventually("retention has erased the first week", func() bool {
			first, err := w.records().ArrivedAfter(w.Context(), 0, 40)
			w.must(err)
			p, err := w.records().Proposal(w.Context(), first[39].ID)
			return err == nil && p.Erased()
		})

		var text strings.Builder
		w.must(m.read(0, 30, measure.ByTier).WriteText(&text))
		if _, got, _ := strings.Cut(text.String(), "\n"); got != monthByTier {
			w.Errorf("the report is:\n%s\nwant:\n%s", got, monthByTier)
		}
		m.wantCounts(m.read(0, 30, measure.ByGroup), measure.Proposals, "(none)=2 oncall=2 support=54")
		m.wantCounts(m.read(0, 30, measure.ByAction), measure.Reversals, "orders.refund=1 record.set=1")
		m.wantCounts(m.read(9, 11, measure.ByAction), measure.Proposals, "email.send=1 orders.refund=2")
		asJSON, err := json.Marshal(m.read(9, 10, measure.ByTier).Rows[0])
		w.must(err)
		w.wantText("a row in JSON", string(asJSON), `"name":"communicate"`, `"duplicate_attempts":2`, `"overrides":0`, `"rejection_rate":0`, `"median_seconds":27000`)

		scraped := w.monthScrape()
		if got := monthSeriesIn(scraped); !maps.Equal(got, monthSeries) {
			w.Errorf("the metrics are:\n%q\nwant:\n%q", got, monthSeries)
		}
		w.wantText("the metrics", scraped,
			`countersign_time_to_first_review_seconds_bucket{action="orders.refund",group="support",tier="change",le="300"} 1`+"\n",
			`countersign_time_to_first_review_seconds_bucket{action="orders.refund",group="support",tier="change",le="900"} 21`+"\n",
			`countersign_outcomes_total{action="db.drop",group="support",state="indeterminate",tier="commit"} 0`+"\n",
			`countersign_queue_oldest_age_seconds{group="finance"} 7200`+"\n", `countersign_queue_oldest_age_seconds{group="support"} 7200`+"\n",
			`countersign_queue_oldest_age_seconds{group="oncall"} 0`+"\n", `countersign_queue_waiting{group="finance"} 1`+"\n",
			"countersign_overrides_open 1\n", "countersign_overrides_overdue 1\n", "countersign_ready 1\n")

		digests := m.digests(3)
		w.wantText("the first digest", digests[0].Text, "40 proposals sent for review", "db.rotate was approved 20 times", "0 second looks",
			"Ann approves more and decides faster than others for support: approved 20 of 20, in a median of 5s. The others approved 15 of 20, in 10m.")
		w.wantText("the second digest", digests[1].Text, "6 proposals sent for review", "Nothing stands out")

		m.wantPage("sam", []string{"deploy.release", "db.rotate", "Reviewer workload", "Ann approves more", "1 overdue", "5 (11%)", "<rect"})
		m.wantPage("ann", []string{"db.rotate", "5 (11%)"}, "deploy.release", "oncall", "(unknown)", "Bob", "Reviewer workload", "Worth a look", "overdue")
		m.wantPage("slack:"+pat, []string{"deploy.release"}, "db.rotate", "support", "<rect")
		m.wantPage("out", []string{"Nothing that you may see happened"}, "<table")
	}, monthFromMidnight, monthWithMetrics, withRegister, onSlack, byTheCaller, supportWith("escalate_to: finance"), withSettings("\nagents:", "\nretention: 240h\nagents:"))
}

func TestEachReplicaCountsItsOwnAndOneSendsTheDigest(t *testing.T) {
	t.Parallel()
	w := newWorld(t, storetest.Postgres(t), monthWithMetrics, withPolicy("{group: security}", "{group: security, sample: 1}"))
	m := month{w, w.clock.Now()}
	w.start()
	w.ends(w.approved(email).ID, client.Executed)
	w.ask(support, strings.Replace(email, "dana", "eli", 1))
	first := monthSeriesIn(w.monthScrape())
	w.start()
	if second := w.monthScrape(); len(first) != 1 || len(monthSeriesIn(second)) != 0 || !strings.Contains(second, `countersign_queue_waiting{group="support"} 1`) {
		t.Errorf("the first replica counted %q, and the second has:\n%s", first, second)
	}
	w.wantText("the metrics", w.monthScrape(), "countersign_second_looks_open 1\n")
	m.goToDay(7)
	w.wantText("the digest", m.digests(1)[0].Text, "1 second look,")
	m.goToDay(8)
	w.card(oncall, w.propose(deploy).ID)
	m.digests(1)
}

func TestTheQueuesAgeFollowsItsOldestProposal(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		m := month{world: w}
		wantAge := func(seconds string) {
			w.Helper()
			w.wantText("the metrics", w.monthScrape(), `countersign_queue_oldest_age_seconds{group="support"} `+seconds+"\n")
		}
		wantAge("0")
		_, older := m.askAndWait(monthRefund(1, 100), time.Minute)
		_, newer := m.askAndWait(monthRefund(2, 100), time.Minute)
		wantAge("120")
		w.approve(ann, older)
		wantAge("60")
		w.approve(ann, newer)
		wantAge("0")
		m.askAndWait(monthRefund(3, 100), time.Second)
		wantAge("1")
	}, monthWithMetrics)
}

func TestMetricsOutliveTheDatabaseAndShowAStuckJob(t *testing.T) {
	t.Parallel()
	db := storetest.Postgres(t)
	proxy := db.Proxy(t)
	w := newWorld(t, proxy.Database, monthFromMidnight, monthWithMetrics)
	w.start()
	w.slack.Fail(slacktest.PostMessage, slacktest.Status(http.StatusServiceUnavailable))
	w.propose(email)
	w.clock.Advance(time.Minute)
	w.wantText("the metrics", w.monthScrape(), "countersign_outbox_oldest_job_age_seconds 60\n")

	proxy.Cut()
	defer proxy.Restore()
	scraped := w.monthScrape()
	if w.wantText("the metrics", scraped, "countersign_ready 0\n", "countersign_reviews_total{"); strings.Contains(scraped, "countersign_queue") {
		t.Errorf("a queue that cannot be read has a value:\n%s", scraped)
	}
}

// read makes the report of the days between the two, as the command does.
func (m month) read(from, to time.Duration, by measure.Dimension) measure.Report {
	m.Helper()
	archive, err := store.OpenArchive(m.Context(), string(m.db), storetest.Key)
	m.must(err)
	defer archive.Close()
	period := measure.Period{From: m.began.Add(from * measure.Day), To: m.began.Add(to * measure.Day)}
	report, err := measure.Read(m.Context(), archive.MeasureSource(), period, by, m.clock.Now())
	m.must(err)
	return report
}

func (m month) wantCounts(report measure.Report, counter measure.Counter, want string) {
	m.Helper()
	var counts []string
	for _, row := range report.Rows {
		if n := row.Counts[counter]; n > 0 {
			counts = append(counts, fmt.Sprintf("%s=%d", row.Name, n))
		}
	}
	if got := strings.Join(counts, " "); got != want {
		m.Errorf("%s by %s are %s, want %s", counter, report.By, got, want)
	}
}

func (m month) wantPage(who policy.Principal, shown []string, hidden ...string) {
	m.Helper()
	page := m.browse(who, "/measures?days=30&by=action").body
	m.wantText("the measures of "+string(who), page, shown...)
	for _, text := range hidden {
		if strings.Contains(page, text) {
			m.Errorf("%s sees %q", who, text)
		}
	}
}

// monthScrape reads the metrics of the replica that was started last.
func (w *world) monthScrape() string {
	w.Helper()
	urls := regexp.MustCompile(`http://\S+/metrics`).FindAllString(w.log.String(), -1)
	response, err := agentClient.Get(urls[len(urls)-1])
	w.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	w.must(err)
	return string(text)
}

func monthSeriesIn(scraped string) map[string]string {
	sample := regexp.MustCompile(`(?m)^countersign_(\w+?)(?:_total)?\{action="([^"]*)",group="([^"]*)",(?:state="(\w+)",)?tier="(\w+)"\} ([1-9].*)$`)
	series := map[string]string{}
	for _, found := range sample.FindAllStringSubmatch(scraped, -1) {
		key := found[5] + " " + found[3] + " " + found[2]
		values := append(strings.Fields(series[key]), cmp.Or(found[4], found[1])+"="+found[6])
		series[key] = strings.Join(slices.Sorted(slices.Values(values)), " ")
	}
	return series
}
