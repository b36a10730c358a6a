//go:build linux

package faultrun

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/countersign-bot/countersign/store/storetest"
)

const (
	longestFault = 1500 * time.Millisecond
	// pastTheLease is long enough for other replicas to adopt the jobs of one that is cut off.
	pastTheLease = 50 * time.Second
	standbyLag   = 500 * time.Millisecond

	killsPerLongFault = 30
	killsPerFailover  = 50
	// mostReserved is how many jobs after its start a long fault has to itself.
	mostReserved = 500
)

// fault is one thing going wrong for a while. Those of one lane take turns, and those of different lanes overlap.
type fault struct {
	name   string
	lanes  lanes
	lasts  time.Duration
	inject injection
}

type lanes []*sync.Mutex

func (l lanes) lock() {
	for _, lane := range l {
		lane.Lock()
	}
}

func (l lanes) unlock() {
	for _, lane := range l {
		lane.Unlock()
	}
}

// injection makes a fault, calls hold, and heals it. It reports whether any request met it.
type injection func(ctx context.Context, hold func()) (bit bool)

// plan holds the faults by the job before which they strike.
type plan struct {
	faults map[int][]fault

	servers, storage, chat, executor, noise, long sync.Mutex
}

func (r *run) planFaults(random *rand.Rand) map[int][]fault {
	p := &plan{faults: map[int][]fault{}}
	reserved := r.planLongFaults(p, random)
	add := func(name string, lane *sync.Mutex, inject injection) {
		n := random.IntN(len(r.jobs))
		for reserved[n] && (lane == &p.servers || lane == &p.storage) {
			n = random.IntN(len(r.jobs))
		}
		lasts := longestFault/10 + time.Duration(random.Int64N(int64(r.longest())))
		p.faults[n] = append(p.faults[n], fault{name, lanes{lane}, lasts, inject})
	}
	for range *kills {
		add("kill -9", &p.servers, r.kill(random.IntN(len(r.replicas))))
	}
	for range max(1, *kills/10) {
		add("SIGSTOP", &p.servers, r.stall(random.IntN(len(r.replicas))))
		for _, t := range troubles {
			add("chat: "+string(t), &p.chat, r.chat.outageOf(t))
			add("executor: "+string(t), &p.executor, r.target.outageOf(t))
		}
		for _, n := range noises {
			add("noisy agent: "+n.name, &p.noise, r.makeNoise(n))
		}
		if r.postgres == nil {
			add("full disk", &p.storage, r.refusing(r.replicas[0].fillDisk))
			continue
		}
		add("full disk", &p.storage, r.refusing(r.fillPostgresDisk))
		add("database restart, fast", &p.storage, r.refusing(r.restart(storetest.Fast)))
		add("database restart, immediate", &p.storage, r.refusing(r.restart(storetest.Immediate)))
		add("connections cut", &p.storage, r.refusing(draw(random, r.replicas[1:]...).cut))
	}
	return p.faults
}

// planLongFaults spreads the faults that outlast a time limit of the gate evenly, since the load would only
// wait for one that comes too soon after another. Each needs traffic to take aim at, so it returns the jobs before
// which no fault of the servers or the storage may hold the load up.
func (r *run) planLongFaults(p *plan, random *rand.Rand) (reserved map[int]bool) {
	long := r.longFaults(p)
	random.Shuffle(len(long), func(a, b int) { long[a], long[b] = long[b], long[a] })
	spacing := len(r.jobs) / (len(long) + 1)
	reserved = map[int]bool{}
	for i, f := range long {
		start := spacing/2 + i*spacing
		p.faults[start] = append(p.faults[start], f)
		for n := range min(mostReserved, spacing/2) {
			reserved[start+n] = true
		}
	}
	return reserved
}

func (r *run) longFaults(p *plan) (long []fault) {
	const frozen = "SIGSTOP past a reservation's deadline"
	if r.postgres == nil {
		f := fault{frozen, lanes{&p.long, &p.servers}, 0, r.freezePastDeadline(r.replicas[0])}
		return slices.Repeat([]fault{f}, *kills/killsPerLongFault)
	}
	for i := range max(1, *kills/killsPerLongFault) {
		replica := r.replicas[(i+1)%len(r.replicas)]
		lost := "packets lost"
		if replica.pooled {
			lost += ", behind PgBouncer"
		}
		long = append(long,
			fault{frozen, lanes{&p.long}, 0, r.freezePastDeadline(replica)},
			fault{lost, lanes{&p.long, &p.storage}, longestFault, r.losePackets(replica)})
	}
	for range max(1, *kills/killsPerFailover) {
		long = append(long, fault{"failover to a standby that lags", lanes{&p.long, &p.storage, &p.servers}, standbyLag, r.failOver})
	}
	return append(long, fault{"connections cut for longer than the lease", lanes{&p.long}, pastTheLease, r.isolate(r.replicas[0])})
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

func (r *run) kill(first int) injection {
	return func(ctx context.Context, _ func()) bool {
		p := r.replicas.victim(ctx, first)
		return p != nil && p.kill()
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

func (r *run) isolate(replica *replica) injection {
	return func(ctx context.Context, hold func()) bool {
		defer r.spare(ctx, replica)()
		before := replica.refusals.Load()
		return replica.cut(hold) == nil && replica.refusals.Load() > before
	}
}

// spare keeps kills and short stops away from a replica until release is called. It holds the load until the
// replica is ready, so that the fault which follows has something to hit.
func (r *run) spare(ctx context.Context, replica *replica) (release func()) {
	replica.spared.Store(true)
	r.traffic.stopped.Store(true)
	defer r.traffic.stopped.Store(false)
	await(ctx, time.Minute, func() bool { return pause(ctx, 50*time.Millisecond) && replica.ready(ctx) })
	return func() { replica.spared.Store(false) }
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
