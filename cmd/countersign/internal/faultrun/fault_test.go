//go:build linux

package faultrun

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/countersign-bot/countersign/store/storetest"
)

const (
	longestFault = 1500 * time.Millisecond
	// pastTheLease is long enough for other replicas to adopt the jobs of one that is cut off.
	pastTheLease = 50 * time.Second
)

// fault is one thing going wrong for a while. Those of one lane take turns, and those of different lanes overlap.
type fault struct {
	name   string
	lane   *sync.Mutex
	lasts  time.Duration
	inject injection
}

// injection makes a fault, calls hold, and heals it. It reports whether any request met it.
type injection func(ctx context.Context, hold func()) (bit bool)

// planFaults returns the faults by the job before which they strike.
func (r *run) planFaults(random *rand.Rand) map[int][]fault {
	var servers, storage, chat, executor, network sync.Mutex
	plan := map[int][]fault{}
	add := func(name string, lane *sync.Mutex, inject injection) {
		n := random.IntN(len(r.jobs))
		plan[n] = append(plan[n], fault{name, lane, longestFault/10 + time.Duration(random.Int64N(int64(r.longest()))), inject})
	}
	for range *kills {
		add("kill -9", &servers, r.kill(random.IntN(len(r.replicas))))
	}
	for range max(1, *kills/10) {
		for _, t := range troubles {
			add("chat: "+string(t), &chat, r.chat.outageOf(t))
			add("executor: "+string(t), &executor, r.target.outageOf(t))
		}
		if r.postgres == nil {
			add("full disk", &storage, r.refusing(r.replicas[0].fillDisk))
			continue
		}
		add("full disk", &storage, r.refusing(r.fillPostgresDisk))
		add("database restart, fast", &storage, r.refusing(r.restart(storetest.Fast)))
		add("database restart, immediate", &storage, r.refusing(r.restart(storetest.Immediate)))
		add("connections cut", &storage, r.refusing(draw(random, r.replicas[1:]...).cut))
	}
	if r.postgres != nil {
		n := random.IntN(len(r.jobs)/2 + 1)
		plan[n] = append(plan[n], fault{"connections cut for longer than the lease", &network, pastTheLease, r.replicas[0].isolate})
	}
	return plan
}

// longest keeps the faults of a small run short, so that they leave time for work between them.
func (r *run) longest() time.Duration {
	return min(longestFault, time.Duration(len(r.jobs))*time.Millisecond/2)
}

func (r *run) strike(ctx context.Context, f fault) {
	bit := f.inject(ctx, func() { pause(ctx, f.lasts) })
	if r.count("faults: " + f.name); bit {
		r.count("faults: " + f.name + ", that bit")
	}
}

// kill takes the first replica from that one on which is up, and is not meant to live through a long cut.
func (r *run) kill(first int) injection {
	return func(ctx context.Context, _ func()) (bit bool) {
		await(ctx, *limit, func() bool {
			for i := range r.replicas {
				replica := r.replicas[(first+i)%len(r.replicas)]
				if p := replica.serving.Load(); p != nil && !replica.isolated.Load() {
					pause(ctx, rand.N(20*time.Millisecond)) // so that it falls at any point of a request
					bit = p.kill()
					return true
				}
			}
			return false
		})
		return bit
	}
}

func (s *service) outageOf(t trouble) injection {
	return func(_ context.Context, hold func()) bool {
		before := s.hits.Load()
		defer s.fail(t)()
		hold()
		return s.hits.Load() > before
	}
}

// refusing is for a fault of the store, which has bitten if a proposal was refused meanwhile. The first of
// several replicas is left out, since the long cut has it refuse anyway.
func (r *run) refusing(fail func(hold func()) error) injection {
	refusals := func() (sum int64) {
		for _, replica := range r.replicas[min(1, len(r.replicas)-1):] {
			sum += replica.refusals.Load()
		}
		return sum
	}
	return func(ctx context.Context, hold func()) bool {
		before := refusals()
		if err := fail(hold); err != nil && ctx.Err() == nil {
			r.Errorf("a fault could not be made or healed: %v", err)
		}
		return refusals() > before
	}
}

func (r *run) restart(how storetest.Shutdown) func(func()) error {
	return func(hold func()) error {
		if err := r.postgres.Stop(how); err != nil {
			return err
		}
		hold()
		return r.postgres.Start()
	}
}

func (r *replica) cut(hold func()) error {
	r.proxy.Cut()
	defer r.proxy.Restore()
	hold()
	return nil
}

func (r *replica) isolate(ctx context.Context, hold func()) bool {
	r.isolated.Store(true)
	defer r.isolated.Store(false)
	await(ctx, time.Minute, func() bool { return pause(ctx, time.Second) && r.serving.Load() != nil })
	before := r.refusals.Load()
	return r.cut(hold) == nil && r.refusals.Load() > before
}

// fillDisk is for SQLite, where the server itself writes, and must carry on once there is room again.
func (r *replica) fillDisk(hold func()) error {
	set := func(full bool) {
		r.diskFull.Store(full)
		if p := r.serving.Load(); p != nil {
			_ = limitFiles(p.Pid, full) // it may just have been killed
		}
	}
	set(true)
	defer set(false)
	hold()
	return nil
}

// fillPostgresDisk makes PostgreSQL panic over its log, and fail to recover. It is then restarted with room.
func (r *run) fillPostgresDisk(hold func()) error {
	if err := r.postgres.FillDisk(); err != nil {
		return err
	}
	hold()
	_ = r.postgres.Stop(storetest.Immediate) // it has usually given up by now
	return r.postgres.Start()
}

// limitFiles has the kernel refuse, or take again, the process's writes beyond the first page of any file.
func limitFiles(pid int, full bool) error {
	var size unix.Rlimit
	if err := unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &size); err != nil {
		return err
	}
	if size.Cur = size.Max; full {
		size.Cur = 4096
	}
	return unix.Prlimit(pid, unix.RLIMIT_FSIZE, &size, nil)
}
