package policy_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-bot/countersign/policy"
)

type groups = []policy.GroupName

func reviewer(who policy.Principal, in ...policy.GroupName) policy.Reviewer {
	return policy.Reviewer{Who: who, Name: string(who), Groups: in}
}

func groundOf(refusal *policy.Refusal) policy.Ground {
	if refusal == nil {
		return ""
	}
	return refusal.Ground
}

func TestJoiningAPanel(t *testing.T) {
	p := parse(t, withAction("change", ""))
	ana, ben, cy := reviewer("ana", "support"), reviewer("ben", "support", "finance"), reviewer("cy", "finance")
	for _, test := range []struct {
		name      string
		maker     policy.Principal
		seated    []policy.Reviewer
		candidate policy.Reviewer
		want      policy.Ground
	}{
		{"second seat", "", []policy.Reviewer{ana}, cy, ""},
		{"someone in two groups moves over", "", []policy.Reviewer{ben}, cy, ""},
		{"bystander", "", nil, reviewer("slack:U900"), policy.NoAuthority},
		{"maker", "ana", nil, ana, policy.IsMaker},
		{"maker known by an account", "slack:U100", nil, ana, policy.IsMaker},
		{"perhaps the maker", "dee", nil, reviewer("slack:U900", "support"), policy.IsMaker},
		{"twice", "", []policy.Reviewer{ben}, ben, policy.AlreadyApproved},
		{"perhaps twice", "", []policy.Reviewer{ana}, reviewer("discord:9", "finance"), policy.AlreadyApproved},
		{"seat taken", "", []policy.Reviewer{ana}, reviewer("slack:U900", "support"), policy.NoSeatLeft},
	} {
		t.Run(test.name, func(t *testing.T) {
			panel := p.Panel(policy.Verdict{Seats: groups{"finance", "support"}}, test.maker)
			_, refusal := panel.Join(test.seated, test.candidate)
			if groundOf(refusal) != test.want || panel.Satisfied(append(test.seated, test.candidate)) != (test.want == "") {
				t.Errorf("got %+v, want %q", refusal, test.want)
			}
			if test.want == policy.NoSeatLeft && !strings.Contains(refusal.Text, "one person from finance") {
				t.Errorf("%q does not name the group that is needed", refusal.Text)
			}
		})
	}
}

func TestReviewersLeftOutMeansOnlyTheOwner(t *testing.T) {
	p := parse(t, withAction("observe", "")+withRules("{name: r, then: review}"))
	panel := p.Panel(judge(t, p, `{}`), "")
	for who, want := range map[policy.Principal]policy.Ground{"ana": "", "cy": policy.NoAuthority, "slack:U900": policy.NoAuthority} {
		candidate, _ := p.Reviewer(who, nil, p.GroupNames())
		if got := groundOf(panel.Admit(candidate)); got != want {
			t.Errorf("%s: got %q, want %q", who, got, want)
		}
	}
}

func TestSelfReviewNeverAppliesAtCommit(t *testing.T) {
	const self = "self_review: [requester]"
	// The owners are ana, who is the maker, and ben: no review here can finish without her.
	bothOwners := withRules("{name: r, then: review, reviewers: [owner, owner]}")
	for _, test := range []struct {
		name, text string
		want       policy.Outcome
	}{
		{"not set", withAction("change", "") + bothOwners, policy.Deny},
		{"set", withAction("change", "", self) + bothOwners, policy.Review},
		{"at commit", withAction("commit", "", self), policy.Deny},
		{"raised to commit", withAction("change", "", self) + withRules("{name: r, then: review, tier: commit}"), policy.Deny},
	} {
		p := parse(t, test.text)
		r := request(`{}`)
		r.OnBehalfOf = "ana"
		if got := draft(t, p, r).Judge(policy.Situation{}); got.Outcome != test.want {
			t.Errorf("%s: got %s, want %s", test.name, gist(got), test.want)
		}
	}
}

// mostSeated tries every assignment.
func mostSeated(seats groups, reviewers []policy.Reviewer) int {
	if len(reviewers) == 0 {
		return 0
	}
	most := mostSeated(seats, reviewers[1:])
	for i, seat := range seats {
		if slices.Contains(reviewers[0].Groups, seat) {
			most = max(most, 1+mostSeated(slices.Delete(slices.Clone(seats), i, i+1), reviewers[1:]))
		}
	}
	return most
}

func TestSeatingFillsAsManySeatsAsCanBe(t *testing.T) {
	someGroups := rapid.SliceOfN(rapid.SampledFrom(groups{"a", "b", "c"}), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		seats := someGroups.Draw(t, "seats")
		reviewers := rapid.SliceOfN(rapid.Map(someGroups, func(in groups) policy.Reviewer { return reviewer("", in...) }), 0, 5).Draw(t, "reviewers")
		seating := policy.Seat(seats, reviewers)
		if got, want := len(seats)-len(seating.Open()), mostSeated(seats, reviewers); got != want {
			t.Fatalf("%d seats are filled, want %d", got, want)
		}
		for i, r := range reviewers {
			role, onArrival := seating.Role(i), policy.Seat(seats, reviewers[:i+1]).Role(i)
			if (role == "") != (onArrival == "") || role != "" && !slices.Contains(r.Groups, role) {
				t.Fatalf("reviewer %d sat for %q on arrival, and ends up with %q", i, onArrival, role)
			}
		}
	})
}

func TestDescribeSeats(t *testing.T) {
	if got, want := policy.DescribeSeats(groups{"finance", "support", "support"}), "one person from finance and 2 people from support"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDistinctNeedsProof(t *testing.T) {
	p := parse(t, withAction("change", ""))
	for _, test := range []struct {
		a, b policy.Principal
		want bool
	}{
		{"ana", "dee", true},
		{"ana", "slack:U900", true},
		{"slack:U900", "slack:U901", true},
		{"ana", "ana", false},
		{"ana", "slack:U100", false},
		{"dee", "slack:U900", false},
		{"slack:U900", "discord:9", false},
		{"ana", "delisted", false},
	} {
		if p.Distinct(test.a, test.b) != test.want || p.Distinct(test.b, test.a) != test.want {
			t.Errorf("%s and %s: want %t", test.a, test.b, test.want)
		}
	}
}

func TestOnlyVouchedForPeopleDecide(t *testing.T) {
	p := parse(t, withAction("change", ""))
	for _, test := range []struct {
		who      policy.Principal
		standing policy.Standing
		in       groups
		want     policy.Ground
	}{
		{"slack:U900", policy.Member, groups{"oncall"}, ""},
		{"ana", policy.Guest, groups{"oncall", "support"}, ""},
		{"slack:U900", policy.Guest, nil, policy.NotVouchedFor},
		{"ana", policy.Bot, nil, policy.NotVouchedFor},
		{"ana", policy.Deactivated, nil, policy.NotVouchedFor},
		{"ana", policy.Outsider, nil, policy.NotVouchedFor},
		{"ana", "", nil, policy.NotVouchedFor},
		{"ana", policy.Nobody, nil, policy.NoSuchAccount},
	} {
		profiles := map[policy.Platform]policy.Profile{policy.Slack: {Standing: test.standing, Groups: []string{"S1"}}}
		if got, refusal := p.Reviewer(test.who, profiles, p.GroupNames()); groundOf(refusal) != test.want || !slices.Equal(got.Groups, test.in) {
			t.Errorf("%s as %q: got %+v and %+v", test.who, test.standing, got, refusal)
		}
	}
}

func TestAgentActsOnlyForItsPeople(t *testing.T) {
	for _, test := range []struct{ actsFor, claim, want string }{
		{"", "", ""},
		{"", "ANA@example.com", "ana"},
		{"", "slack:U200", "ben"},
		{"", "slack:U900", "slack:U900"},
		{"", "zed", "on_behalf_of names nobody"},
		{"", "console:ana", "on_behalf_of names nobody"},
		{"[ana]", "", "ana"},
		{"[legal, dee]", "", "dee"},
		{"[support]", "ben", "ben"},
		{"[support]", "", "on_behalf_of is required"},
		{"[oncall, ana]", "", "on_behalf_of is required"},
		{"[support]", "cy", "on_behalf_of must be someone for whom this agent acts"},
	} {
		text := withAction("change", "")
		if test.actsFor != "" {
			text = replaced(t, text, `["*"]`, `["*"], acts_for: `+test.actsFor)
		}
		p := parse(t, text)
		who, err := p.Requester("bot", test.claim)
		if err == nil {
			found, _ := p.Reviewer(who, nil, p.ActsForGroups("bot"))
			err = p.CheckRequester("bot", found)
		}
		got := string(who)
		if err != nil {
			got, _, _ = strings.Cut(complaint(t, err), ":")
		}
		if got != test.want {
			t.Errorf("acts_for %s, claiming %q: got %q, want %q", test.actsFor, test.claim, got, test.want)
		}
	}
}

func TestWhoeverAskedForAnUndoIsToldSo(t *testing.T) {
	p := parse(t, withAction("prepare", "properties: {}"))
	r := request("{}")
	r.Agent, r.OnBehalfOf = policy.UndoAgent, "ana"
	verdict := draft(t, p, r).Judge(policy.Situation{Now: noon})
	refusal := p.Panel(verdict, "ana").Admit(policy.Reviewer{Who: "ana"})
	if want := "You asked for this undo, so someone else must decide it."; refusal == nil || refusal.Text != want {
		t.Errorf("got %+v, want %q", refusal, want)
	}
}
