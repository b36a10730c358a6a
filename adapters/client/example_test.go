package client_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"

	"github.com/countersign-bot/countersign/adapters/client"
)

// An agent proposes a migration that it runs itself.
func Example() {
	ctx := context.Background()
	config, err := client.FromEnvironment()
	if err != nil {
		log.Fatal(err)
	}
	gate, err := client.New(config)
	if err != nil {
		log.Fatal(err)
	}

	request := client.Request{Action: "db.migrate", Args: json.RawMessage(`{"service": "orders", "sql": "ALTER TABLE orders ADD note text"}`)}
	p, err := gate.Propose(ctx, request, client.Options{Key: "migration-0042"})
	if err == nil {
		p, err = gate.Wait(ctx, p)
	}
	if err != nil {
		log.Fatal(err)
	} else if !p.Claimable {
		log.Fatal(p.Message)
	}

	// A reviewer may have edited the arguments, so claim and run the proposal's.
	if _, err := gate.Claim(ctx, p.ID, p.Args); err != nil {
		log.Fatal(err)
	}
	fmt.Println("migrating with", string(p.Args))
	if _, err := gate.Report(ctx, p.ID, client.Outcome{State: client.Executed}); err != nil {
		log.Fatal(err)
	}
}

// An executor acts only on what Countersign has signed.
func ExampleVerifier_Orders() {
	verifier, err := client.NewVerifier(os.Getenv("MAIL_SECRET"))
	if err != nil {
		log.Fatal(err)
	}
	http.Handle("POST /countersign", verifier.Orders(func(w http.ResponseWriter, _ *http.Request, order client.Order) {
		// Record order.ID in the same transaction as the effect, and answer a repeat with the first result.
		fmt.Println("sending", string(order.Args))
		fmt.Fprint(w, `{"sent": true}`)
	}))
}
