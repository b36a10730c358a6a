package agents

import (
	"fmt"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// floodFlag is set from a flood's one alert until its queue has half drained.
func floodFlag(agent policy.AgentName, group policy.GroupName) store.Flag {
	return store.NewFlag("flooding", string(agent), string(group))
}

func addQueueNeeds(needs *store.Needs, agent policy.AgentName, verdict policy.Verdict) {
	for _, group := range verdict.Groups() {
		needs.Tallies = append(needs.Tallies, lifecycle.WaitingKey(agent, group))
		needs.Markers = append(needs.Markers, floodFlag(agent, group))
	}
}

// checkQueues finds a group whose queue is full, and alerts it the first time.
func checkQueues(snap *engine.Snapshot, tx *engine.Tx, verdict policy.Verdict) *bot.QueueFullError {
	for _, group := range verdict.Groups() {
		limit := snap.Policy.QueueLimit(group)
		waiting := tx.Tally(lifecycle.WaitingKey(tx.Agent, group))
		flood := floodFlag(tx.Agent, group)
		flooding := tx.IsSet(flood)
		if waiting < limit {
			if flooding && waiting <= limit/2 {
				tx.Put(flood.Clear())
			}
			continue
		}
		if !flooding {
			tx.Put(flood.Set())
			tx.Add(floodAlert(snap, tx.Agent, group, waiting))
		}
		return &bot.QueueFullError{Group: group, Limit: limit}
	}
	return nil
}

func floodAlert(snap *engine.Snapshot, agent policy.AgentName, group policy.GroupName, waiting int) store.Change {
	entry := store.Entry{Event: store.EventQueueFull, Agent: agent, Groups: []policy.GroupName{group}}
	notice := store.Notice{
		Title: fmt.Sprintf("%s has filled the queue of %s", agent, group),
		Text: fmt.Sprintf("It has %d proposals waiting, and more are refused. To clear them, type: %s. "+
			"To stop it, a commander or oversight can type: %s", waiting,
			command.Line(command.RejectAll, string(agent), "CODE"), command.Line(command.Pause, string(agent))),
	}
	return snap.Alerts.Announce(entry, notice, snap.Policy.Destinations(group, snap.Policy.Oversight))
}
