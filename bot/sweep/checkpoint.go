package sweep

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/store"
)

const checkpointEvery = 24 * time.Hour

// checkpointCursor holds the number of the entry that records the latest checkpoint.
const checkpointCursor store.SeqCursor = "checkpoint"

// postCheckpoint puts the audit chain's head in chat, where whoever can write to the database cannot change it.
func (s *Sweeper) postCheckpoint(ctx context.Context, snap *engine.Snapshot) error {
	growth, err := s.Store.GrowthSince(ctx, checkpointCursor)
	if err != nil || growth.Head == growth.Mark || snap.Now().Sub(growth.Since) < checkpointEvery {
		return err
	}
	var posted store.Checkpoint
	err = snap.Records.Transact(ctx, store.Needs{}, func(tx *engine.Tx) {
		posted = store.Checkpoint{}
		if tx.Seq(checkpointCursor) != growth.Mark { // another replica was first
			return
		}
		posted = tx.View.Head()
		entry := store.Entry{At: tx.Now, Event: store.EventCheckpoint, Codes: []string{posted.String()}}
		tx.Add(engine.Announcement(entry, checkpointNotice(posted), snap.Policy.Channels(snap.Policy.Oversight)))
		tx.Put(checkpointCursor.Set(posted.Seq + 1))
	})
	if err == nil && posted.Seq > 0 {
		s.Log.Info("audit checkpoint", "checkpoint", posted.String())
	}
	return err
}

func checkpointNotice(head store.Checkpoint) store.Notice {
	return store.Notice{
		Title: "Audit checkpoint",
		Text: "Keep this message. At any later time, the command\n" +
			"countersign audit verify --checkpoint " + head.String() + "\n" +
			"shows whether the trail up to here has been changed.",
		Routine: true,
	}
}
