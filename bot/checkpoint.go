package bot

import (
	"context"
	"fmt"
	"time"

	"github.com/countersign-bot/countersign/store"
)

const checkpointEvery = 24 * time.Hour

// checkpointKey holds the number of the entry that records the latest checkpoint.
const checkpointKey store.SeqCursor = "checkpoint"

// postCheckpoint puts the chain's head where whoever can write to the database cannot change it.
func (c *core) postCheckpoint(ctx context.Context) error {
	growth, err := c.Store.GrowthSince(ctx, checkpointKey)
	if err != nil || growth.Head == growth.Mark || c.now().Sub(growth.Since) < checkpointEvery {
		return err
	}
	var posted store.Checkpoint
	err = c.Store.Write(ctx, store.Needs{}, func(view *store.View) (store.Change, error) {
		e := &edit{view: view, now: c.now()}
		posted = store.Checkpoint{}
		if mark, err := view.Seq(checkpointKey); err != nil || mark != growth.Mark { // another replica was first
			return store.Change{}, err
		}
		posted = view.Head()
		e.change = announcement(store.Entry{At: e.now, Event: store.EventCheckpoint, Codes: []string{posted.String()}}, store.Notice{
			Title:   "Audit checkpoint",
			Text:    fmt.Sprintf("Keep this message. At any later time, the command\ncountersign audit verify --checkpoint %s\nshows whether the trail up to here has been changed.", posted),
			Routine: true,
		}, c.Policy.Channels(c.Policy.Oversight))
		e.mark(checkpointKey.Set(posted.Seq + 1))
		return e.change, e.err
	})
	if err == nil && posted.Seq > 0 {
		c.Log.Info("audit checkpoint", "checkpoint", posted.String())
	}
	return err
}
