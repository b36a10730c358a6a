package outbox

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy"
)

// lane is a queue that serves agents round-robin, so that one agent's flood does not bury another's job.
type lane struct {
	route       Route
	width       int
	running     int
	pausedUntil time.Time
	failures    int // in a row

	waiting  int
	rotation []policy.AgentName // those with a waiting task; the first is served next
	queues   map[policy.AgentName][]*Task
}

func newLane(route Route) *lane {
	l := &lane{route: route, width: route.Width, queues: map[policy.AgentName][]*Task{}}
	if route.SlowStart {
		l.width = 1
	}
	return l
}

func (l *lane) hasRoom(now time.Time) bool {
	return l.waiting > 0 && l.running < l.width && !now.Before(l.pausedUntil)
}

func (l *lane) push(t *Task) {
	if len(l.queues[t.Agent]) == 0 {
		l.rotation = append(l.rotation, t.Agent)
	}
	l.queues[t.Agent] = append(l.queues[t.Agent], t)
	l.waiting++
}

func (l *lane) pop() *Task {
	agent := l.rotation[0]
	queue := l.queues[agent]
	t := queue[0]
	queue[0] = nil
	l.queues[agent] = queue[1:]
	l.rotation = l.rotation[1:]
	if len(queue) > 1 {
		l.rotation = append(l.rotation, agent)
	}
	l.waiting--
	return t
}

func (l *lane) widen() {
	l.width = min(l.width+1, l.route.Width)
	l.failures = 0
}

// keepsFailing notes a failure, and reports whether a slow-start lane should slow down. Each job's own back-off
// does not bound a backlog's calls, and Discord bans an address after 10,000 refused ones in ten minutes.
func (l *lane) keepsFailing() bool {
	l.failures++
	return l.route.SlowStart && l.failures >= failuresThatSlow
}

// pause stops the lane, which then starts again with one job at a time.
func (l *lane) pause(until time.Time) {
	l.width = 1
	if until.After(l.pausedUntil) {
		l.pausedUntil = until
	}
}

// putBack makes a task that was throttled the next to run.
func (l *lane) putBack(t *Task) {
	others := slices.DeleteFunc(l.rotation, func(agent policy.AgentName) bool { return agent == t.Agent })
	l.rotation = slices.Insert(others, 0, t.Agent)
	l.queues[t.Agent] = slices.Insert(l.queues[t.Agent], 0, t)
	l.waiting++
}
