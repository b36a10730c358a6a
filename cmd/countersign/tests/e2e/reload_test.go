package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

const smallCredit = `{"action": "credit.grant", "args": {"amount": 50}}`

var reviewEveryCredit = withPolicy("args.amount > 100,", "args.amount > 0,")

func withRevision(number string) option {
	return func(w *world) {
		rest, _, _ := strings.Cut(w.policy, "\nrevision:")
		w.policy = rest + "\nrevision: " + number
	}
}

// onTwoReplicas tells a story in which the second replica gets the calls and clicks.
func onTwoReplicas(t *testing.T, story func(w *world, first, second *replica), options ...option) {
	t.Parallel()
	w := newWorld(t, storetest.Postgres(t), options...)
	story(w, w.start(), w.start())
}

// save changes one replica's policy file.
func (w *world) save(r *replica, changes ...option) {
	for _, change := range changes {
		change(w)
	}
	w.must(os.WriteFile(r.policyFile, []byte(w.policy), 0o600))
}

// hangUp returns once the replica has dealt with its file, since only then does it take a second signal.
func (r *replica) hangUp() {
	r.hangUps <- syscall.SIGHUP
	r.hangUps <- syscall.SIGHUP
}

func (w *world) audited(event store.Event) (entries []store.Entry) {
	for entry, err := range w.records().Audit(w.Context()) {
		if w.must(err); entry.Event == event {
			entries = append(entries, entry)
		}
	}
	return entries
}

func (w *world) wantAudited(event store.Event, n int) []store.Entry {
	w.Helper()
	entries := w.audited(event)
	if len(entries) != n {
		w.Fatalf("the audit trail has %d of %s, want %d: %+v", len(entries), event, n, entries)
	}
	return entries
}

func TestAReloadSupersedesOnlyWhatItGoverns(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		governed, oldCard := w.ask(support, refund(100))
		other, otherCard := w.ask(support, drop)
		w.save(w.replica, withPolicy("args.amount > 50000", "args.amount > 40000"),
			withPolicy("  keys.export:", "  keys.print:"), withPolicy("members: [fay]", "members: [fay, out]"))
		w.inTime("the change is published", func() bool { return len(w.audited(store.EventPolicyPublished)) == 2 })

		next := w.ends(governed.ID, client.Superseded).SupersededBy
		w.answered(ann, oldCard, "Approve and refund", "no longer waiting")
		w.approve(ann, w.card(support, next))
		w.ends(next, client.Executed)
		w.decide(ann, otherCard, "Approve and drop", "checked", "")
		w.wantAudit(other.ID, "proposed", "approved")

		want := []string{"removed actions.keys.export", "added actions.keys.print", "changed groups.finance", "changed rules.large-refund"}
		w.slack.WaitMessage(security, want...)
		if got := w.wantAudited(store.EventPolicyPublished, 2)[1]; got.Revision != 2 || !slices.Equal(got.Codes, want) {
			w.Errorf("the change is on record as %+v", got)
		}
		w.wantEffects(1)
	})
}

func TestASwappedSymlinkIsReloaded(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		link := w.policyFile
		for i, text := range []string{w.policy + "# Only a comment.\n", w.replace(w.policy, "args.amount > 100,", "args.amount > 0,")} {
			target := w.TempDir() + "/policy.yaml"
			w.must(os.WriteFile(target, []byte(text), 0o600))
			w.must(os.Symlink(target, link+".new"))
			w.must(os.Rename(link+".new", link))
			w.inTime("the change is published", func() bool { return len(w.audited(store.EventPolicyPublished)) == i+2 })
		}
		w.slack.WaitMessage(security, "only comments")
		w.wantState(w.propose(smallCredit).ID, client.Pending)
	})
}

// The clock stands still, so the second replica can only learn of the change as it writes.
func TestNoReplicaDecidesUnderAnOldPolicy(t *testing.T) {
	onTwoReplicas(t, func(w *world, first, _ *replica) {
		p, card := w.ask(support, refund(100))
		w.save(first, withPolicy("members: [ann, bob, cat]", "members: [bob, cat]"))
		first.hangUp()
		w.answered(ann, card, "Approve and refund", "Only members of support")

		w.save(first, reviewEveryCredit)
		first.hangUp()
		w.wantState(w.propose(smallCredit).ID, client.Pending)
		w.wantState(p.ID, client.Pending)
		w.wantAudited(store.EventPolicyPublished, 3)
		w.wantEffects(0)
	})
}

func TestACallInFlightDuringAReloadIsRecordedAndNotRepeated(t *testing.T) {
	onTwoReplicas(t, func(w *world, first, _ *replica) {
		w.target.answerWith(w.target.hang)
		p := w.propose(smallCredit)
		w.eventually("the call arrives", func() bool { return len(w.target.received()) == 1 })
		w.save(first, reviewEveryCredit)
		first.hangUp()
		w.target.release()
		w.ends(p.ID, client.Executed)
		w.wantEffects(1)
	})
}

//nolint:misspell // the mistakes are the point
func TestATypingMistakeLeavesTheLastGoodPolicyInForce(t *testing.T) {
	t.Parallel()
	for fault, mistake := range map[string]string{
		"reveiw":       "when: args.amount > 100, then: reveiw",
		"wehn":         "wehn: args.amount > 100, then: review",
		"repeated key": "when: args.amount > 100, when: 'false', then: review",
	} {
		t.Run(fault, func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				if w.db.IsPostgres() {
					w.start()
				}
				withPolicy("when: args.amount > 100, then: review", mistake)(w)
				for _, r := range w.replicas {
					w.save(r)
					r.hangUp()
				}
				w.wantText("the log", w.log.String(), "last good policy", "policy.yaml:", fault)
				w.slack.WaitMessage(security, "refused", "policy.yaml:", fault)
				w.wantAudited(store.EventPolicyRefused, 1)
				w.wantAudited(store.EventPolicyPublished, 1)
				w.wantState(w.propose(`{"action": "credit.grant", "args": {"amount": 500}}`).ID, client.Pending)
				w.wantEffects(0)

				loaded, err := settings.Load(w.writeFiles())
				w.must(err)
				if _, err := loaded.LoadPolicy(); err == nil {
					w.Error("a server could start on it")
				}
			})
		})
	}
}

func TestALowerRevisionIsNeverPublished(t *testing.T) {
	onTwoReplicas(t, func(w *world, first, second *replica) {
		old := w.policy
		w.save(first, reviewEveryCredit, withRevision("8"))
		first.hangUp()
		second.hangUp()
		w.slack.WaitMessage(security, "refused", "lower than 8")

		w.policy = old
		w.restart()
		w.wantState(w.propose(smallCredit).ID, client.Pending)
		w.wantAudited(store.EventPolicyPublished, 2)
		w.wantAudited(store.EventPolicyRefused, 1)
	}, withRevision("7"))
}

func TestAReplicaThatCannotLoadThePolicyInForceDecidesNothing(t *testing.T) {
	onTwoReplicas(t, func(w *world, _, second *replica) {
		w.target.answerWith(w.target.hang)
		inFlight := w.propose(`{"action": "credit.grant", "args": {"amount": 1}}`)
		w.eventually("the call arrives", func() bool { return len(w.target.received()) == 1 })
		withSettings("executors:\n", "executors:\n  spare: {url: \""+w.target.URL+"\", secret: "+targetSecret+"}\n")(w)
		withPolicy("execute: {executor: target}", "execute: {executor: spare}")(w)
		w.start()

		w.replica = second
		w.slack.UseHTTP(second.url + "/slack")
		w.wantProblem(w.post(smallCredit), http.StatusServiceUnavailable)
		if got := w.call("", http.MethodGet, "/readyz", "").status; got != http.StatusServiceUnavailable {
			w.Errorf("/readyz answers %d", got)
		}
		if shown := w.command(ann, "show "+inFlight.ID); shown.Contains("credit.grant") {
			w.Errorf("it shows a proposal under the old policy: %s", shown.Text)
		}
		w.target.release()
		w.ends(inFlight.ID, client.Executed)
		w.wantEffects(1)
	})
}

func TestAnotherPolicyUnderTheSameNumberAfterARestoreIsAdopted(t *testing.T) {
	onTwoReplicas(t, func(w *world, first, _ *replica) {
		w.db.Exec(w, "DELETE FROM revisions")
		w.db.Exec(w, "UPDATE head SET edition = 0")
		w.clock.Advance(time.Millisecond)
		w.save(first, reviewEveryCredit)
		first.hangUp()
		w.wantState(w.propose(smallCredit).ID, client.Pending)
	})
}

func TestVerifyingOutlastsAChangeOfRules(t *testing.T) {
	onTheRegister(t, func(w *world) {
		w.register.writeWith(func(*record, string) int { return dropped })
		p := w.approved(setRecord("Oak Lane"))
		w.eventually("the reply is lost", func() bool { return w.get(p.ID).State == client.Indeterminate })
		w.save(w.replica, withPolicy("There is no consent.", "Consent is missing."))
		w.hangUp()
		w.register.change(func(s *registerState) { s.record.set("Oak Lane") })
		w.ends(p.ID, client.Verified)
	}, withPolicy("within: 5s", "within: 1h"))
}

// letPoll lets every replica read its file several times.
func (w *world) letPoll() {
	until := w.clock.Now().Add(10 * time.Second)
	w.inTime("the file has been read again", func() bool { return w.clock.Now().After(until) })
}

func TestACopyThatStallsIsPublishedOnlyWhenWhole(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("a change in place may wait for SIGHUP here")
	}
	onEachDatabase(t, func(w *world) {
		half, rest, _ := strings.Cut(w.policy, "\nrules:")
		file, err := os.Create(w.policyFile)
		w.must(err)
		_, err = file.WriteString(half)
		w.must(err)
		w.inTime("the log says why it waits", func() bool { return strings.Contains(w.log.String(), "until its writer closes it") })
		w.letPoll()
		w.wantAudited(store.EventPolicyPublished, 1)

		_, err = file.WriteString("\nrules:" + rest + "# The end.\n")
		w.must(errors.Join(err, file.Close()))
		w.inTime("the change is published", func() bool { return len(w.audited(store.EventPolicyPublished)) == 2 })
		w.slack.WaitMessage(security, "only comments")
	})
}

func TestAStartBesideAnotherReplicaDoesNotBringBackAReplacedPolicy(t *testing.T) {
	onTwoReplicas(t, func(w *world, first, _ *replica) {
		old := w.policy
		w.save(first, reviewEveryCredit)
		first.hangUp()

		w.policy = old
		late := w.start()
		w.slack.WaitMessage(security, "refused", "older text", "SIGHUP")
		w.letPoll()
		w.must(os.Remove(late.policyFile))
		w.inTime("the missing file is reported", func() bool { return len(w.audited(store.EventPolicyRefused)) == 2 })
		w.save(late)
		w.letPoll()
		w.wantState(w.propose(smallCredit).ID, client.Pending)
		w.wantAudited(store.EventPolicyPublished, 2)

		late.hangUp()
		w.wantAudited(store.EventPolicyPublished, 3)
	})
}

func TestAStartPublishesNewTextAndTheTextInForceIsNoFault(t *testing.T) {
	onTwoReplicas(t, func(w *world, first, _ *replica) {
		old := w.policy
		reviewEveryCredit(w)
		w.start()
		w.wantAudited(store.EventPolicyPublished, 2)

		first.hangUp() // back to the old text, which is now both replaced and in force
		w.policy = old
		w.start()
		w.wantAudited(store.EventPolicyPublished, 3)

		reviewEveryCredit(w)
		withRevision("1")(w)
		w.start()
		w.wantAudited(store.EventPolicyPublished, 4)
		w.wantAudited(store.EventPolicyRefused, 0)
	})
}

func TestAStartOnItsOwnGoesBackToAnOlderPolicy(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		old := w.policy
		w.restart(reviewEveryCredit)
		w.stopAll()
		lease := w.clock.Now().Add(-time.Second)
		if !w.db.IsPostgres() { // there, even a lease that has not run out is that of a crashed server
			lease = lease.Add(time.Minute)
		}
		w.db.Exec(w, fmt.Sprintf("INSERT INTO replicas (id, expires_at) VALUES ('crashed', %d)", lease.UnixMicro()))
		w.policy = old
		w.start()
		w.wantAudited(store.EventPolicyPublished, 3)
	})
}
