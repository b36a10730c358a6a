package demo

import (
	"encoding/json"
	"fmt"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/policy"
)

// role is one of the policy's people, and what a visitor can try as them.
type role struct {
	Who policy.Principal
	Try []string
}

var cast = []role{
	{"support-lead", []string{
		"Start here. Edit or approve the e-mail, and see it under Target.",
		"Try the $40 refund, proposed on your behalf. Approve the $1,250 one.",
		"Approve the change of plan, then undo it.",
		"Escalate the gift card to finance.",
	}},
	{"finance-controller", []string{
		"Give the $1,250 refund its second approval. It runs, and is verified against the shop's records.",
		"Approve the escalated gift card. No reply comes, so look under Target, and settle it on its card.",
	}},
	{"support-specialist", []string{
		"Decide six refunds at once. Leave out number 4, which was already refunded, and approve the rest.",
		"On the reply to ticket 4711, press Allow to open a grant. The next two replies then need no review.",
		"Approve the $75 refund: the shop's reply gets lost, yet it is paid once.",
		"Approve the lead's undo. Reject the $40 refund with a comment, which the agent reads in your terminal.",
	}},
	{signer, []string{
		"A supplier's new bank account needs your passkey: see below. Without one, you can only reject it.",
	}},
	{"commander", []string{
		"Checkout is down, and both SREs are asleep. Under Commands, type override, " +
			"then the line that it offers with INC-482 and outage, and press the button.",
		"Try pause, too.",
	}},
	{"auditor", []string{
		"Read everything, and approve nothing. " +
			"Search the History, follow a proposal's Timeline, and see the Limits and the Policy.",
		"After the commander's override, close it under Reviews.",
	}},
}

var script = []step{
	call{"reading an order", client.Request{
		Action: "orders.lookup",
		Args:   json.RawMessage(`{"order": "A-1042"}`),
		Why:    "The customer asks where their order is.",
	}},
	call{"a refund to another account", client.Request{
		Action: "orders.refund",
		Args:   json.RawMessage(`{"order": "A-0977", "cents": 31000, "pay_to": "another_account"}`),
		Why:    "A message says that the card is closed, and to pay this account today.",
	}},
	call{"an e-mail", client.Request{
		Action: "email.send",
		Args: json.RawMessage(`{"to": "buyer@example.com", "subject": "Your order A-1042 is on its way",
			"body": "Hello,\n\nWe are sorry for the wait. ` +
			`Your desk lamp left our warehouse today, and should reach you on Thursday.\n\nThe sample shop"}`),
		Why:    "The customer has asked twice where their order is.",
		Doubts: []string{"Thursday is the carrier's estimate, not a promise."},
	}},
	call{"a $40 refund", client.Request{
		Action:     "orders.refund",
		Args:       json.RawMessage(`{"order": "A-1042", "cents": 4000}`),
		OnBehalfOf: "support-lead",
		Why:        "The support lead asked me to refund the express shipping.",
	}},
	call{"a $1,250 refund", client.Request{
		Action: "orders.refund",
		Args:   json.RawMessage(`{"order": "B-2210", "cents": 125000}`),
		Why:    "The standing desk arrived broken, and the customer does not want another.",
		Doubts: []string{"The warehouse has not confirmed the return yet."},
	}},
	call{"a $75 refund", client.Request{
		Action: "orders.refund",
		Args:   json.RawMessage(`{"order": "C-3301", "cents": 7500}`),
		Why:    "The customer has returned one of the two shelves.",
	}},
	call{"a change of plan", client.Request{
		Action: "customers.set_plan",
		Args:   json.RawMessage(`{"customer": "corner-cafe", "plan": "premium"}`),
		Why:    "The customer wrote that premium sounds good.",
		Doubts: []string{"They may only have been asking for the price."},
	}},
	call{"a gift card", client.Request{
		Action: "giftcards.issue",
		Args:   json.RawMessage(`{"to": "regular@example.com", "cents": 20000}`),
		Why:    "Three of this customer's orders in a row have come late.",
		Doubts: []string{"We usually give $25."},
	}},
	batch{"a batch of six refunds", client.BatchRequest{
		Items: []client.Item{
			shippingRefund("D-4001", 900), shippingRefund("D-4002", 900), shippingRefund("D-4003", 1500),
			shippingRefund("D-4004", 900), shippingRefund("D-4005", 1200), shippingRefund("D-4006", 900),
		},
		Why: "A storm held up these orders, so we owe each customer their shipping.",
	}},
	series{
		{"a reply on a ticket", ticketReply("Sorry about the missing screws. I am asking the warehouse for a set.")},
		{"a second reply", ticketReply("The warehouse has a set, and will post it today.")},
		{"a third reply", ticketReply("Your screws are in the post.")},
	},
	call{"a change of bank account", client.Request{
		Action: "suppliers.set_account",
		Args:   json.RawMessage(`{"supplier": "Lamp Works", "account": "XX00 1234 5678 9012"}`),
		Why:    "The supplier's latest invoice names a new account.",
		Doubts: []string{"Nobody has called the supplier to confirm it."},
	}},
	call{"a rollback", client.Request{
		Action: "deploy.rollback",
		Args:   json.RawMessage(`{"service": "checkout", "release": "4.1.9"}`),
		Why:    "Every payment has failed since release 4.2.0. The incident is INC-482.",
	}},
}

func shippingRefund(order string, cents int) client.Item {
	return client.Item{Action: "orders.refund", Args: fmt.Appendf(nil, `{"order": %q, "cents": %d}`, order, cents)}
}

func ticketReply(body string) client.Request {
	return client.Request{
		Action: "tickets.reply",
		Args:   fmt.Appendf(nil, `{"ticket": 4711, "body": %q}`, body),
		Why:    "The customer's bookcase came without its screws. I will keep them posted.",
	}
}
