package scale

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

var (
	busyAgents = []string{"first", "second", "third"}
	busyTeams  = []string{"north", "south", "east", "west"}
)

// soundFinished is as many finished proposals as the server is given with digests and entries that hold.
const soundFinished = 1000

// originals are proposals that went through the server, for a history to be copied from.
type originals struct {
	finished, pending []policy.ID
	limited           policy.ID
}

func (d *deployment) makeOriginals() (o originals) {
	o.limited = policy.ID(d.execute("helper", "credit", d.order("support", usualNote)))
	for _, agent := range busyAgents {
		for _, team := range busyTeams {
			o.finished = append(o.finished, policy.ID(d.execute(agent, "look", d.order(team, usualNote))))
			o.pending = append(o.pending, policy.ID(d.propose(agent, "ship", team)))
		}
		id := d.propose(agent, "refund", "support")
		d.approve(ann, d.slack.WaitMessage(support, id))
		d.await(agent, id, "noted")
		d.slack.WaitMessage(support, id, "Executed")
		o.finished = append(o.finished, policy.ID(id))
	}
	return o
}

// fill stops the server and gives it a history, in which the pending proposals came last.
func (d *deployment) fill(o originals, finished, pending int) {
	d.stop()
	d.clone(o.finished, min(finished, soundFinished))
	d.multiplyFinished(finished / soundFinished)
	d.clone(o.pending, pending)
	d.charge(o.limited, finished+pending)
	if d.db.IsPostgres() { // as autovacuum would have by then
		d.db.Exec(d, "VACUUM ANALYZE")
		d.db.Exec(d, "CHECKPOINT")
	}
}

// clone writes n proposals through the store, each with an id, a resource, a digest and entries of its own.
func (d *deployment) clone(ids []policy.ID, n int) {
	records := d.db.Open(d)
	defer records.Close()
	models, trails := make([]store.Proposal, len(ids)), map[policy.ID][]store.Entry{}
	for i, id := range ids {
		var err error
		models[i], err = records.Proposal(d.Context(), id)
		must(d, err)
		trail, err := records.TrailOf(d.Context(), models[i])
		must(d, err)
		trails[id] = trail.Entries
	}
	const perCommit = 250
	for done := 0; done < n; done += perCommit {
		var change store.Change
		var needs store.Needs
		for i := done; i < min(n, done+perCommit); i++ {
			model := models[i%len(models)]
			p := renamed(model)
			change.Created, needs.Proposals = append(change.Created, p), append(needs.Proposals, p.ID)
			for _, entry := range trails[model.ID] {
				entry.Proposal, entry.Digest = p.ID, p.Digest
				change.Entries = append(change.Entries, entry)
			}
		}
		must(d, records.Write(d.Context(), needs, func(*store.View) (store.Change, error) { return change, nil }))
	}
}

func renamed(model store.Proposal) store.Proposal {
	p := model
	p.ID = policy.NewID()
	rename := strings.NewReplacer(string(model.ID), string(p.ID), "order-", rand.Text()[:8]+"-")
	p.Resource, p.Intent = rename.Replace(p.Resource), policy.Frozen(rename.Replace(string(p.Intent)))
	p.Digest, p.Decisions = p.Intent.Digest(), slices.Clone(p.Decisions)
	for i := range p.Decisions {
		p.Decisions[i].Digest = p.Digest
	}
	return p
}

// multiplyFinished copies rows in SQL, which is many times quicker. A copy has one entry and one key for repeats,
// and its digest and hash do not hold.
func (d *deployment) multiplyFinished(times int) {
	if times < 2 {
		return
	}
	hasty := "PRAGMA journal_mode = OFF; PRAGMA cache_size = -500000;" // the store sets its own when it opens
	if d.db.IsPostgres() {
		hasty = "SET work_mem = '256MB';"
	}
	d.db.Exec(d, hasty+fmt.Sprintf(`
		CREATE TABLE copies AS
			WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %d)
			SELECT m.seq AS model, m.id || i AS id, head.seq + (i - 1) * %d + place AS seq
			FROM head CROSS JOIN n CROSS JOIN (
				SELECT id, seq, row_number() OVER (ORDER BY seq DESC) AS place FROM proposals WHERE due_at IS NULL ORDER BY seq DESC LIMIT %[2]d
			) AS m ORDER BY 3;
		INSERT INTO proposals (id, seq, agent, action, resource, audience, state, charged, progress, terms, intent)
			SELECT copies.id, copies.seq, agent, action, resource || copies.id, audience, state, charged, progress, terms, intent
			FROM copies CROSS JOIN proposals WHERE proposals.seq = model;
		INSERT INTO audit_entries
			SELECT copies.seq, replace(replace(entry, '"seq":' || model, '"seq":' || copies.seq), proposals.id, copies.id), hash, copies.id
			FROM copies CROSS JOIN proposals CROSS JOIN audit_entries WHERE proposals.seq = model AND audit_entries.seq = model;
		INSERT INTO repeats SELECT key || copies.id, copies.id, content
			FROM copies CROSS JOIN (SELECT id AS key, content FROM repeats LIMIT 1) AS one;
		UPDATE head SET seq = (SELECT max(seq) FROM copies);
		DROP TABLE copies`, times, soundFinished))
}

// charge fills the counters of the proposal's limit, as if it had been charged once a second.
func (d *deployment) charge(limited policy.ID, seconds int) {
	records := d.db.Open(d)
	defer records.Close()
	p, err := records.Proposal(d.Context(), limited)
	must(d, err)
	charge, now := p.Verdict.Charges[0], time.Now()
	for width := 1; width <= 1<<20; width *= 16 {
		d.db.Exec(d, fmt.Sprintf(`WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
			INSERT INTO tallies SELECT '#%s used %d ' || (%d + i), %[3]d FROM n WHERE true ON CONFLICT (id) DO UPDATE SET count = excluded.count`,
			seconds/width, charge.Budget.Hex()[:32], width, int(now.Unix())/width-seconds/width))
	}
	used, err := records.Sum(d.Context(), store.UsageKeys(charge.Budget, charge.Window, now))
	if must(d, err); used < int64(seconds) {
		d.Fatalf("the limit counts %d charges, want at least %d", used, seconds)
	}
}
