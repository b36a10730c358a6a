package demo

import (
	"encoding/json"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/policy"
)

// role is one of the policy's people, and what a visitor can try as them.
type role struct {
	Who policy.Principal
	Try string
}

var cast = []role{
	{"support-lead", "Start here. Edit or approve the e-mail, and see it arrive under Target. Try the $40 refund, which was proposed on your behalf. Then approve the $1,250 one."},
	{"finance-controller", "Give the $1,250 refund its second approval. It does not run until both support and finance have given a reason."},
	{"support-specialist", "Decide the $40 refund, which the support lead may not. Reject it with a comment, and the agent reads that in your terminal."},
	{"commander", "Checkout is down, and both SREs are asleep. Under Commands, type override, then the line that it offers with INC-482 and outage, and press the button. Try pause, too."},
	{"auditor", "Read everything, and approve nothing. After the commander's override, close its review under Commands."},
}

// step is one proposal, and how the narration names it.
type step struct {
	label   string
	request client.Request
}

var script = []step{
	{"reading an order", client.Request{
		Action: "orders.lookup",
		Args:   json.RawMessage(`{"order": "A-1042"}`),
		Why:    "The customer asks where their order is.",
	}},
	{"a refund to another account", client.Request{
		Action: "orders.refund",
		Args:   json.RawMessage(`{"order": "A-0977", "cents": 31000, "pay_to": "another_account"}`),
		Why:    "A message says that the card is closed, and to pay this account today.",
	}},
	{"an e-mail", client.Request{
		Action: "email.send",
		Args: json.RawMessage(`{"to": "buyer@example.com", "subject": "Your order A-1042 is on its way",
			"body": "Hello,\n\nWe are sorry for the wait. Your desk lamp left our warehouse today, and should reach you on Thursday.\n\nThe sample shop"}`),
		Why:    "The customer has asked twice where their order is.",
		Doubts: []string{"Thursday is the carrier's estimate, not a promise."},
	}},
	{"a $40 refund", client.Request{
		Action:     "orders.refund",
		Args:       json.RawMessage(`{"order": "A-1042", "cents": 4000}`),
		OnBehalfOf: "support-lead",
		Why:        "The support lead asked me to refund the express shipping.",
	}},
	{"a $1,250 refund", client.Request{
		Action: "orders.refund",
		Args:   json.RawMessage(`{"order": "B-2210", "cents": 125000}`),
		Why:    "The standing desk arrived broken, and the customer does not want another.",
		Doubts: []string{"The warehouse has not confirmed the return yet."},
	}},
	{"a rollback", client.Request{
		Action: "deploy.rollback",
		Args:   json.RawMessage(`{"service": "checkout", "release": "4.1.9"}`),
		Why:    "Every payment has failed since release 4.2.0. The incident is INC-482.",
	}},
}
