package chattest

import (
	"math"
	"net/http"
	"sync"
)

// Reply writes the answer to a call.
type Reply func(http.ResponseWriter)

// Fault is a way for a call to go wrong.
type Fault struct {
	Instead    Reply // answers, and nothing is carried out
	Afterwards Reply // answers once the call is carried out, in place of the true reply
	Hang       bool  // holds the call until the fault is lifted, unless the app hangs up
}

// HangUp closes the connection without an answer.
func HangUp(http.ResponseWriter) { panic(http.ErrAbortHandler) }

type injection[M ~string] struct {
	Fault
	method M
	left   int
	lifted chan struct{}
}

// Fail makes every call of the method go wrong until lift is called.
func (w *Witness[M]) Fail(m M, fault Fault) (lift func()) { return w.FailNext(m, math.MaxInt, fault) }

// FailNext makes the next n calls of the method go wrong, or fewer if lift is called. Faults of one method
// take effect in the order in which they were added.
func (w *Witness[M]) FailNext(m M, n int, fault Fault) (lift func()) {
	defer w.lock.Edit()()
	injected := &injection[M]{Fault: fault, method: m, left: n, lifted: make(chan struct{})}
	w.faults = append(w.faults, injected)
	return sync.OnceFunc(func() {
		defer w.lock.Edit()()
		injected.left = 0
		close(injected.lifted)
	})
}

// Arrival is a call that has been counted, and the fault that it meets.
type Arrival struct {
	Faulty          bool
	fault           Fault
	lifted, closing <-chan struct{}
}

// Arrive counts a call.
func (r Recorder[M]) Arrive(m M) Arrival {
	r.calls[m]++
	for _, injected := range r.faults {
		if injected.method == m && injected.left > 0 {
			injected.left--
			return Arrival{true, injected.Fault, injected.lifted, r.closing}
		}
	}
	return Arrival{}
}

// Serve answers with what carryOut returns, unless the fault gets in the way. It must not hold the lock.
func (a Arrival) Serve(w http.ResponseWriter, r *http.Request, carryOut func() Reply) {
	if a.fault.Instead != nil {
		a.fault.Instead(w)
		return
	}
	if a.fault.Hang {
		select {
		case <-a.lifted:
		case <-r.Context().Done():
			return
		case <-a.closing:
			HangUp(w)
		}
	}
	reply := carryOut()
	if a.fault.Afterwards != nil {
		reply = a.fault.Afterwards
	}
	reply(w)
}
