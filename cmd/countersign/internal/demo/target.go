package demo

import (
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/policy"
)

// newTarget stands in for a shop's own executor. It checks what every executor should, and then only takes note.
func newTarget(secret string, journal *journal) (http.Handler, error) {
	verifier, err := client.NewVerifier(secret)
	if err != nil {
		return nil, err
	}
	return verifier.Orders(func(w http.ResponseWriter, _ *http.Request, order client.Order) {
		effect, err := effectOf(order)
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		journal.recordOnce(arrival{
			effect: effect, ID: order.ID, Digest: policy.Digest(order.Digest), ApprovedBy: order.ApprovedBy,
		})
		reply(w, effect)
	}), nil
}

func effectOf(order client.Order) (effect, error) {
	var args struct {
		To       string `json:"to"`
		Subject  string `json:"subject"`
		Body     string `json:"body"`
		Ticket   int    `json:"ticket"`
		Order    string `json:"order"`
		Service  string `json:"service"`
		Supplier string `json:"supplier"`
		Account  string `json:"account"`
		Release  string `json:"release"`
	}
	if err := json.Unmarshal(order.Args, &args); err != nil {
		return effect{}, err
	}
	switch order.Action {
	case "email.send":
		return effect{Summary: "E-mail to " + args.To, Content: "Subject: " + args.Subject + "\n\n" + args.Body}, nil
	case "tickets.reply":
		return effect{Summary: fmt.Sprint("Reply on ticket ", args.Ticket), Content: args.Body}, nil
	case "orders.lookup":
		return effect{Summary: "Look-up of order " + args.Order}, nil
	case "suppliers.set_account":
		return effect{Summary: "Payments to " + args.Supplier + " now go to " + args.Account}, nil
	case "deploy.rollback":
		return effect{Summary: "Rollback of " + args.Service + " to release " + args.Release}, nil
	default:
		return effect{}, fmt.Errorf("the shop has no action %q", order.Action)
	}
}
