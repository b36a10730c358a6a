package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/bot/recent"
	"github.com/countersign-bot/countersign/policy"
)

const cannotTell = "cannot tell which groups you are in"

func withTenUserGroups(w *world) {
	var groups strings.Builder
	for i := range 10 {
		w.slack.SetGroup(fmt.Sprintf("STEAM%d", i), quinn)
		fmt.Fprintf(&groups, "  team%d: {slack_group: STEAM%[1]d}\n", i)
	}
	withPolicy("\ngroups:\n", "\ngroups:\n"+groups.String())(w)
}

// withLinkedCommanders makes a pause, and a click on what can be overridden, ask about a user group.
var withLinkedCommanders = withPolicy("commanders: {members: [max, kim]}", "commanders: {members: [max, kim], slack_group: SONCALL}")

func TestManyUserGroupsStayWithinSlacksLimit(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(oncall, deploy)
		for range 6 {
			w.command(pat, "pending", p.ID)
			w.clock.Advance(recent.MaxAge)
		}
		w.approve(pat, card)
		w.ends(p.ID, client.Executed)
	}, withTenUserGroups)
}

func TestListedMembersDecideWhileUserGroupsCannotBeRead(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]slacktest.Fault{
		"rate limited": slacktest.RateLimited(time.Hour),
		"down":         slacktest.Status(http.StatusServiceUnavailable),
	} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				w.slack.Fail(slacktest.ListGroups, fault)
				p, card := w.ask(support, drop)

				w.answered(pat, card, "Approve and drop", "could not be checked")
				w.decide(ann, card, "Approve and drop", "checked", "")
				w.answered(ann, card, "Approve and drop", "already")
				w.decide(bob, card, "Approve and drop", "checked", "")
				w.ends(p.ID, client.Executed)

				w.command(pat, "pause", "could not be checked")
				w.command(sam, "pause", "You have paused")
				w.wantEffects(1)
			}, withLinkedCommanders)
		})
	}
}

func TestTheConsoleSaysWhenItCannotTellWhatIsYours(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		release, mail := w.propose(deploy).ID, w.propose(email).ID
		lift := w.slack.Fail(slacktest.ListGroups, slacktest.Status(http.StatusServiceUnavailable))
		const onCall policy.Principal = "slack:" + pat

		for path, claim := range map[string]string{
			"/": "Nothing is waiting", "/history": "Nothing that you may see", "/history?q=" + release: "Nothing that you may see",
			"/limits": "sets no limit", "/measures": "Nothing that you may see happened", "/reviews": "No override",
		} {
			page := w.browse(onCall, path).body
			if !strings.Contains(page, cannotTell) || strings.Contains(page, claim) {
				w.Errorf("%s does not say that it cannot tell:\n%s", path, page)
			}
		}
		// What exists and what does not get the same answer.
		for _, path := range []string{"/policy", "/proposals/" + release, "/proposals/" + release + "/timeline", "/proposals/" + mail, "/proposals/0000000000"} {
			if page := w.browse(onCall, path); page.status != http.StatusServiceUnavailable || !strings.Contains(page.body, "cannot tell") {
				w.Errorf("%s got %d:\n%s", path, page.status, page.body)
			}
		}

		w.wantText("a listed member's queue", w.browse("ann", "/").body, mail, cannotTell)
		w.wantText("a listed member's policy", w.browse("ann", "/policy").body, "email.send", cannotTell)
		w.wantText("a listed member's card", w.browse("ann", "/proposals/"+mail).body, "Approve and send")
		if strings.Contains(w.browse("sam", "/").body, cannotTell) {
			w.Error("oversight, which sees everything, is told that there may be more")
		}

		lift()
		if queue := w.browse(onCall, "/").body; !strings.Contains(queue, release) || strings.Contains(queue, cannotTell) {
			w.Errorf("afterwards the queue is:\n%s", queue)
		}
	})
}

func TestChatSaysWhenItCannotTellWhatIsYours(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		release := w.propose(deploy).ID
		w.slack.SetGroup("SONCALL", ann)
		w.slack.Fail(slacktest.ListGroups, slacktest.Status(http.StatusServiceUnavailable))

		if w.command(ann, "pending", cannotTell).Contains("No proposal is waiting") {
			w.Error("pending says that nothing is waiting")
		}
		w.command(ann, "whoami", "support", cannotTell)
		w.command(ann, "reject-all helper wrong_target", "Rejected 0", cannotTell)
		w.command(ann, "show "+release, "could not be checked")
		w.command(ann, "show 0000000000", "could not be checked")
		w.must(w.slack.OpenHome(ann).Err)
		if w.slack.WaitHome(ann, cannotTell).Contains("Nothing needs your approval") {
			w.Error("Home says that nothing is waiting")
		}
	})
}
