package outbox

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy"
)

// lane is a queue in which agents take turns, so that one agent's flood does not bury another's job.
type lane struct {
	route       Route
	width       int
	running     int
	pausedUntil time.Time
	failures    int // in a row

	waiting int
	turns   []policy.AgentName
	queues  map[policy.AgentName][]*Task
}

func newLane(route Route) *lane {
	l := &lane{route: route, width: route.Width, queues: map[policy.AgentName][]*Task{}}
	if route.Wary {
		l.width = 1
	}
	return l
}

func (l *lane) hasRoom(now time.Time) bool {
	return l.waiting > 0 && l.running < l.width && !now.Before(l.pausedUntil)
}

func (l *lane) push(t *Task) {
	if len(l.queues[t.Agent]) == 0 {
		l.turns = append(l.turns, t.Agent)
	}
	l.queues[t.Agent] = append(l.queues[t.Agent], t)
	l.waiting++
}

func (l *lane) pop() *Task {
	agent, queue := l.turns[0], l.queues[l.turns[0]]
	t := queue[0]
	queue[0] = nil
	l.turns, l.queues[agent] = l.turns[1:], queue[1:]
	if len(queue) > 1 {
		l.turns = append(l.turns, agent)
	}
	l.waiting--
	return t
}

func (l *lane) widen() { l.width, l.failures = min(l.width+1, l.route.Width), 0 }

// keepsFailing notes a failure, and reports whether a wary lane should slow down. Each job's own back-off
// does not bound a backlog's calls, and Discord bans an address after 10,000 refused ones in ten minutes.
func (l *lane) keepsFailing() bool {
	l.failures++
	return l.route.Wary && l.failures >= failuresThatSlow
}

// rest stops the lane, which then starts again with one job at a time.
func (l *lane) rest(until time.Time) {
	if l.width = 1; until.After(l.pausedUntil) {
		l.pausedUntil = until
	}
}

// putBack gives a task that was turned away its place and its turn back.
func (l *lane) putBack(t *Task) {
	l.turns = slices.Insert(slices.DeleteFunc(l.turns, func(agent policy.AgentName) bool { return agent == t.Agent }), 0, t.Agent)
	l.queues[t.Agent] = slices.Insert(l.queues[t.Agent], 0, t)
	l.waiting++
}
