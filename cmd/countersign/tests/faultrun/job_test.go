//go:build linux

package faultrun

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"
)

// person is a key of the policy's people.
type person string

const (
	ann      person = "ann"
	bob      person = "bob"
	onlooker person = "out" // has no authority
)

func (p person) slackID() string { return "U" + strings.ToUpper(string(p)) }

// verb is a button's label.
type verb string

const (
	approve  verb = "Approve"
	reject   verb = "Reject"
	leaveOut verb = "Leave out"
	allow    verb = "Allow"
)

type choice struct {
	by   person
	verb verb
}

// story is a kind of review, and what people do about it.
type story struct {
	review  string // the first half of the action's name
	seats   int
	choices []choice // all made at once
}

// stories are drawn from evenly, so the usual ones stand several times.
var stories = slices.Concat(
	slices.Repeat([]story{{"allowed", 0, nil}}, 6),
	slices.Repeat([]story{{"single", 1, []choice{{ann, approve}}}}, 5),
	slices.Repeat([]story{{"double", 2, []choice{{ann, approve}, {bob, approve}}}}, 2),
	[]story{
		{"single", 1, []choice{{ann, approve}, {bob, approve}}},
		{"single", 1, []choice{{ann, approve}, {bob, reject}}},
		{"single", 1, []choice{{bob, reject}}},
		{"double", 2, []choice{{ann, approve}, {bob, reject}}},
		{"brief", 1, nil},
		{"brief", 1, []choice{{onlooker, approve}}},
		{"brief", 1, []choice{{ann, approve}}},
	},
)

// statefulStories have no rejection, whose cool-down would reach the other jobs of the account. What is allowed
// gets a card too while an outcome on its account is unknown.
var statefulStories = []story{
	{"allowed", 0, []choice{{ann, approve}}},
	{"allowed", 0, []choice{{bob, approve}}},
	{"single", 1, []choice{{ann, approve}}},
	{"double", 2, []choice{{ann, approve}, {bob, approve}}},
}

// manner is the second half of an action's name.
type manner string

const (
	once       manner = "once"
	idempotent manner = "idempotent"
	verified   manner = "verified"
	stateful   manner = "stateful" // it rests on facts, which its effect changes
	claimed    manner = "claimed"  // the agent runs it itself
	asked      manner = "asked"    // it is a question, and nothing runs
)

var (
	manners = []manner{once, once, once, once, idempotent, idempotent, verified, verified, stateful, claimed}
	regions = []string{"north", "east", "south", "west"}
)

type arguments struct {
	Job     int    `json:"job"`
	Region  string `json:"region"`
	Amount  int    `json:"amount"`
	Account int    `json:"account"`
}

// job is one thing that the agent wants done, and all that was seen of it from outside the gate.
type job struct {
	story
	manner   manner
	args     arguments
	declined bool // the executor refuses it
	repeated bool // the agent sends it again after the answer
	hasty    bool // its reviewers click twice
	// generous means that its reviewer opens a grant with the approval.
	generous bool
	bundle   *bundle // nil if it is proposed by itself

	mu       sync.Mutex
	receipts []receipt
	clicks   []*click
	calls    []*call
	claims   claims
}

// receipt is the acknowledgement of a proposal. A job has several proposals if its facts change.
type receipt struct{ id, digest string }

// call is one that reached the executor, or a claim that the agent acted on.
type call struct {
	proposal string
	at       time.Time
	landed   bool      // the gate cannot know that it had no effect
	effectAt time.Time // zero if it had none
}

func planJobs(random *rand.Rand, count int) []*job {
	jobs := make([]*job, count)
	for n := range jobs {
		j := &job{
			story: draw(random, stories...), manner: draw(random, manners...),
			args:     arguments{Job: n, Region: draw(random, regions...), Amount: random.IntN(1_000_000), Account: n / neighbours},
			declined: random.IntN(25) == 0, repeated: random.IntN(10) == 0, hasty: random.IntN(5) == 0,
		}
		if j.manner == stateful {
			j.story = draw(random, statefulStories...)
			j.args.Region = regions[j.args.Account%len(regions)]
		}
		jobs[n] = j
	}
	planSharedDecisions(random, jobs)
	return jobs
}

// planSharedDecisions turns some of the jobs into batches, plans, questions and calls that a grant can cover.
func planSharedDecisions(random *rand.Rand, jobs []*job) {
	for n := 0; n < len(jobs); n++ {
		switch j, luck := jobs[n], random.IntN(50); {
		case luck < 2 && n+largestBundle <= len(jobs):
			n += planBundle(random, jobs[n:], luck == 0) - 1
		case luck < 4:
			j.story = story{"single", 1, []choice{{ann, approve}, {bob, approve}}}
			j.manner = asked
		case luck < 9:
			j.story = story{"granted", 1, []choice{{ann, approve}}}
			j.manner = draw(random, once, idempotent)
			j.generous = random.IntN(3) == 0
		}
	}
}

func draw[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func (j *job) action() string { return j.review + "." + string(j.manner) }

// The methods below need the job's lock.

// clicked reports whether that choice has been sent to the gate, from the card of that proposal.
func (j *job) clicked(proposal string, made choice) bool {
	return slices.ContainsFunc(j.clicks, func(c *click) bool { return c.covers(proposal) && c.choice == made })
}

func (j *job) callsOf(proposal string) []*call {
	return slices.DeleteFunc(slices.Clone(j.calls), func(c *call) bool { return c.proposal != proposal })
}

func countCalls(calls []*call) (landed, effects int) {
	for _, c := range calls {
		if c.landed {
			landed++
		}
		if !c.effectAt.IsZero() {
			effects++
		}
	}
	return landed, effects
}
