package driver

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	crowdTimeout = 4 * time.Minute
	// arrivals is how many agents of a crowd propose, or are approved, at once.
	arrivals = 32
)

// Crowd has that many agents each propose and wait, on a connection of its own. It calls waiting once
// they all have their card. It then approves them all, and sees that each agent is answered.
func (d *Driver) Crowd(ctx context.Context, agents int, waiting func()) error {
	ctx, cancel := context.WithTimeout(ctx, crowdTimeout)
	defer cancel()
	cards := d.ledger.watchCards(agents)
	answers, ctx := errgroup.WithContext(ctx)
	answers.Go(func() error {
		var crowd []*lifecycle
		for asked := 0; len(crowd) < agents; {
			for ; asked < min(agents, len(crowd)+arrivals); asked++ {
				answers.Go(func() error { return d.proposeAndWait(ctx) })
			}
			select {
			case life := <-cards:
				crowd = append(crowd, life)
			case <-ctx.Done():
				return fmt.Errorf("only %d cards were posted: %w", len(crowd), ctx.Err())
			}
		}
		waiting()

		var clicks errgroup.Group
		clicks.SetLimit(arrivals)
		for _, life := range crowd {
			d.ledger.recordClick(life)
			clicks.Go(func() error { return d.click(ctx, life.card) })
		}
		return clicks.Wait()
	})
	return answers.Wait()
}

func (d *Driver) proposeAndWait(ctx context.Context) error {
	answer, err := d.post(ctx, "/v1/proposals?wait=5m")
	if err != nil {
		return err
	} else if answer.State != "executed" {
		return fmt.Errorf("a waiting agent was told that %s is %s", answer.ID, answer.State)
	}
	_, err = d.ledger.recordProposal(answer.ID)
	return err
}
