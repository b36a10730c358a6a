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
	{"support-lead", "Start here. Edit or approve the e-mail, and see it under Target. " +
		"Try the $40 refund, proposed on your behalf. Approve the $1,250 one. " +
		"Approve the change of plan, then undo it."},
	{"finance-controller", "Give the $1,250 refund its second approval. " +
		"Only then does it run, and it is verified against the shop's records."},
	{"support-specialist", "Approve the $75 refund: the shop's reply gets lost, yet it is paid once. " +
		"Approve the lead's undo. Reject the $40 refund with a comment, which the agent reads in your terminal."},
	{"commander", "Checkout is down, and both SREs are asleep. " +
		"Under Commands, type override, then the line that it offers with INC-482 and outage, and press the button. " +
		"Try pause, too."},
	{"auditor", "Read everything, and approve nothing. " +
		"Search the History, follow a proposal's Timeline, and see the Limits and the Policy. " +
		"After the commander's override, close it under Reviews."},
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
			"body": "Hello,\n\nWe are sorry for the wait. ` +
			`Your desk lamp left our warehouse today, and should reach you on Thursday.\n\nThe sample shop"}`),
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
	{"a $75 refund", client.Request{
		Action: "orders.refund",
		Args:   json.RawMessage(`{"order": "C-3301", "cents": 7500}`),
		Why:    "The customer has returned one of the two shelves.",
	}},
	{"a change of plan", client.Request{
		Action: "customers.set_plan",
		Args:   json.RawMessage(`{"customer": "corner-cafe", "plan": "premium"}`),
		Why:    "The customer wrote that premium sounds good.",
		Doubts: []string{"They may only have been asking for the price."},
	}},
	{"a rollback", client.Request{
		Action: "deploy.rollback",
		Args:   json.RawMessage(`{"service": "checkout", "release": "4.1.9"}`),
		Why:    "Every payment has failed since release 4.2.0. The incident is INC-482.",
	}},
}
