package outbox

import "slices"

// gather hands a task that is about to start the others that wait in its lane, as far as its route allows.
func (r *Runner) gather(t *Task) {
	for l := t.lane; l.waiting > 0 && len(t.Gathered) < l.route.Gather; {
		if other := l.pop(); r.tasks[other.ID] == other {
			other.dropSnapshot()
			t.Gathered = append(t.Gathered, other)
		}
	}
}

// scatter ends the tasks that were gathered with one, or returns them to their lane.
func (r *Runner) scatter(t *Task, finished bool) {
	for _, other := range slices.Backward(t.Gathered) {
		if finished {
			r.forget(other)
		} else {
			t.lane.putBack(other)
		}
	}
	t.Gathered = nil
}
