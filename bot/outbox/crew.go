package outbox

import (
	"context"
	"sync"
	"sync/atomic"
)

// maxIdle bounds the workers that are kept between jobs.
const maxIdle = 64

// crew starts work at once. It reuses its goroutines, since growing a new one's stack costs a twentieth of a job.
type crew struct {
	handOver chan func()
	idle     atomic.Int32
	sync.WaitGroup
}

// start must not be called once ctx has ended.
func (c *crew) start(ctx context.Context, work func()) {
	select {
	case c.handOver <- work:
	default:
		c.Go(func() {
			for ; work != nil; work = c.next(ctx) {
				work()
			}
		})
	}
}

func (c *crew) next(ctx context.Context) (work func()) {
	defer c.idle.Add(-1)
	if c.idle.Add(1) <= maxIdle {
		select {
		case work = <-c.handOver:
		case <-ctx.Done():
		}
	}
	return work
}
