package audit

import (
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// walker reads a selection from a database that may be growing. Each page is a short snapshot of its own,
// and the walk ends with one that reaches the head, so no record is ahead of the last entry.
type walker struct {
	header
	archive *store.Archive
	inForce store.Revision
	lineage map[policy.ID]bool

	read    store.Checkpoint // the last link seen
	given   int64            // the last one selected
	started bool             // the time From has come
	policy  *step            // the latest publication, if it was passed over
	// start is the first entry after From, and earlier has the proposals from before it whose record was given.
	start   int64
	earlier map[policy.ID]bool

	done   bool
	end    store.Checkpoint
	census store.Census // only of a whole trail
}

// step is a line, and its entry as far as that could be read.
type step struct {
	line
	entry store.Entry
}

func newWalker(ctx context.Context, archive *store.Archive, selection Selection) (w *walker, err error) {
	w = &walker{
		header:  header{Format: formatName, Version: formatVersion, Selection: selection},
		archive: archive, started: selection.From.IsZero(), earlier: map[policy.ID]bool{},
	}
	if w.lineage, err = lineage(ctx, archive, selection.ID); err != nil {
		return nil, err
	}
	return w, archive.Snapshot(ctx, func(s store.Snapshot) error {
		last, _, err := s.Links(s.Head.Seq - 1)
		if err != nil {
			return err
		}
		w.Head = s.Head
		if len(last) > 0 {
			w.HeadAt = newStep(last[0]).entry.At
		}
		w.inForce, err = s.InForce()
		return err
	})
}

func newStep(link store.Link) step {
	s := step{line: line{Seq: link.Seq, Entry: jsontext.Value(link.Entry), Hash: link.Hash}}
	_ = json.Unmarshal(s.Entry, &s.entry) // the checker reports one that cannot be read
	return s
}

// walk visits the lines outside any snapshot, so that a slow reader of the output holds up no server.
func (w *walker) walk(ctx context.Context, describe recorder, progress Progress, visit func(step) error) error {
	for !w.done {
		var page []step
		err := w.archive.Snapshot(ctx, func(s store.Snapshot) (err error) {
			if page, err = w.nextPage(s); err != nil {
				return err
			}
			return w.attach(s, page, describe)
		})
		if err != nil {
			return err
		}
		for _, s := range page {
			if err := visit(s); err != nil {
				return err
			}
		}
		progress(w.read.Seq)
	}
	return nil
}

func (w *walker) nextPage(s store.Snapshot) (page []step, err error) {
	links, last, err := s.Links(w.read.Seq)
	if err != nil {
		return nil, err
	}
	page = make([]step, 0, len(links))
	for _, link := range links {
		next := newStep(link)
		if !w.To.IsZero() && !next.entry.At.Before(w.To) {
			w.done = true
			w.end = w.read
			return page, nil
		}
		page = w.choose(page, next)
		w.read = store.Checkpoint{Seq: link.Seq, Hash: link.Hash}
	}
	w.done = last
	w.end = s.Head
	if last && w.whole() {
		w.census, err = s.Census()
	}
	return page, err
}

// choose adds a selected step to the page, after the publication of the policy that was then in force.
func (w *walker) choose(page []step, next step) []step {
	if !w.started && !next.entry.At.Before(w.From) {
		w.started = true
		w.start = next.Seq
	}
	if w.given != w.read.Seq {
		next.Previous = w.read.Hash
	}
	if !w.started || (w.ID != "" && !w.lineage[next.entry.Proposal]) {
		if next.entry.Event == store.EventPolicyPublished {
			w.policy = new(next)
		}
		return page
	}
	if w.policy != nil {
		page = append(page, *w.policy)
		if w.policy.Seq == w.read.Seq {
			next.Previous = ""
		}
	}
	w.policy = nil
	w.given = next.Seq
	return append(page, next)
}

// attach gives each policy and each proposal to the first line that needs it.
func (w *walker) attach(s store.Snapshot, page []step, describe recorder) error {
	var ids []policy.ID
	for _, next := range page {
		if next.entry.Event == store.EventProposed || (w.start > 0 && advances(next.entry)) {
			ids = append(ids, next.entry.Proposal)
		}
	}
	proposals, err := s.Proposals(ids)
	if err != nil {
		return err
	}
	for i, next := range page {
		if next.entry.Event == store.EventPolicyPublished {
			revision, err := s.Revision(next.entry.Revision)
			if err != nil {
				return err
			}
			page[i].Policy = newSource(revision.Source)
		}
		if p, found := proposals[next.entry.Proposal]; found && w.introduces(next.entry, p) {
			page[i].Proposal = describe(p)
			page[i].Proposal.AsOf = s.Head.Seq
		}
	}
	return nil
}

func (w *walker) introduces(entry store.Entry, p store.Proposal) bool {
	if p.Seq < w.start && advances(entry) && !w.earlier[p.ID] {
		w.earlier[p.ID] = true
		return true
	}
	return entry.Event == store.EventProposed
}
