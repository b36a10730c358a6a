package gate

import (
	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/bot/dispatch"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/store"
)

// jobRouter gives each kind of outbox job to the part that does it.
type jobRouter struct {
	dispatcher *dispatch.Dispatcher
	verifier   *dispatch.Verifier
	callbacks  *dispatch.CallbackSender
	deliverer  *delivery.Deliverer
}

func (r jobRouter) route(job store.Job) outbox.Route {
	switch job.Kind {
	case store.Dispatch:
		return r.dispatcher.Route(job)
	case store.Verify:
		return r.verifier.Route(job)
	case store.CallBack:
		return r.callbacks.Route(job)
	default:
		return r.deliverer.Route(job)
	}
}
