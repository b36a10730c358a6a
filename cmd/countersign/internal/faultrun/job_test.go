//go:build linux

package faultrun

import (
	"math/rand/v2"
	"slices"
	"sync"
)

// person is a key of the policy's people.
type person string

const (
	ann      person = "ann"
	bob      person = "bob"
	onlooker person = "out" // has no authority
)

// verb is a button's label.
type verb string

const (
	approve verb = "Approve"
	reject  verb = "Reject"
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

// manner is the second half of an action's name.
type manner string

const (
	once       manner = "once"
	idempotent manner = "idempotent"
	verified   manner = "verified"
)

type arguments struct {
	Job    int    `json:"job"`
	Region string `json:"region"`
	Amount int    `json:"amount"`
}

// job is one thing that the agent wants done, and all that was seen of it from outside the gate.
type job struct {
	story
	manner   manner
	args     arguments
	declined bool // the executor refuses it
	repeated bool // the agent sends it again after the answer
	hasty    bool // its reviewers click twice

	mu      sync.Mutex
	id      string // as acknowledged
	digest  string
	clicks  []*click
	orderID string // of the first call
	landed  int    // calls that the gate cannot know to have had no effect
	effects int
}

func planJobs(random *rand.Rand, count int) []*job {
	jobs := make([]*job, count)
	for n := range jobs {
		jobs[n] = &job{
			story: draw(random, stories...), manner: draw(random, once, once, once, idempotent, verified),
			args:     arguments{n, draw(random, "north", "east", "south", "west"), random.IntN(1_000_000)},
			declined: random.IntN(25) == 0, repeated: random.IntN(10) == 0, hasty: random.IntN(5) == 0,
		}
	}
	return jobs
}

func draw[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func (j *job) action() string { return j.review + "." + string(j.manner) }

// clicked reports whether that choice has been sent to the gate. It needs the lock.
func (j *job) clicked(made choice) bool {
	return slices.ContainsFunc(j.clicks, func(c *click) bool { return c.choice == made })
}
