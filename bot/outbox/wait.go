package outbox

import "github.com/countersign-bot/countersign/policy"

// recentMoves is how many proposals' moves are remembered, for the tasks that were running when they came.
const recentMoves = 256

// followers wakes a task as soon as the proposal that it waits behind has moved on.
type followers struct {
	waiting tasksByProposal
	// moves counts the moves so far, and latest holds the last of them.
	moves  int
	latest [recentMoves]policy.ID
}

// moved notes a move, and returns the tasks that were waiting for it.
func (f *followers) moved(id policy.ID) []*Task {
	f.latest[f.moves%recentMoves] = id
	f.moves++
	tasks := f.waiting[id]
	delete(f.waiting, id)
	return tasks
}

func (f *followers) movedSince(moves int, id policy.ID) bool {
	for i := max(moves, f.moves-recentMoves); i < f.moves; i++ {
		if f.latest[i%recentMoves] == id {
			return true
		}
	}
	return false
}

func (f *followers) add(t *Task, behind policy.ID) {
	t.behind = behind
	f.waiting[behind] = append(f.waiting[behind], t)
}

func (f *followers) remove(t *Task) {
	if t.behind == "" {
		return
	}
	f.waiting.remove(t.behind, t)
	t.behind = ""
}

func (r *Runner) wait(t *Task, wait *WaitError) {
	if t.WaitingSince.IsZero() {
		t.WaitingSince = r.clock.Now()
	}
	if wait.Behind != "" {
		if r.followers.movedSince(t.startedAtMove, wait.Behind) {
			r.release(t)
			return
		}
		r.followers.add(t, wait.Behind)
	}
	r.schedule(t, wait.For)
}

func (r *Runner) wakeFollowers(id policy.ID) {
	for _, t := range r.followers.moved(id) {
		r.releaseEarly(t)
	}
}
