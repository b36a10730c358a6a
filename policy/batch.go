package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

const (
	// MaxBatch is the most items that a batch takes.
	MaxBatch         = 200
	defaultCardItems = 50
)

// batching is an action's `batch`.
type batching struct {
	Vary []string `yaml:"vary"`
	Max  int      `yaml:"max"`
	At   yamlfile.Place

	vary selection
}

func (a *action) compileBatching() {
	b := a.Batch
	if b == nil {
		return
	}
	b.At.Require("vary")
	b.vary = compileSelection(b.At.Key("vary"), b.Vary)
	for _, path := range b.Vary {
		if !a.schema.shape.holds(strings.Split(path, ".")) {
			b.At.Key("vary").Faultf("%q is not in the schema", path)
		}
	}
	if b.At.Key("max").Exists() && (b.Max < 2 || b.Max > MaxBatch) {
		b.At.Key("max").Faultf("must be from 2 to %d", MaxBatch)
	}
	b.Max = cmp.Or(b.Max, defaultCardItems)
	if a.Tier == Commit {
		b.At.Faultf("has no effect, since each proposal in the commit tier gets a card of its own")
	}
}

// Likeness is equal for proposals that may share a card. The zero value is for one that may not.
type Likeness struct {
	request Digest
	review  string
	// Max is the most proposals that one card takes.
	Max int
}

// Likeness compares what proposals ask for. It reads all of the arguments. [Likeness.Under] completes it.
func (p *Policy) Likeness(intent Intent, wording Wording) Likeness {
	a := p.action(intent.Action)
	if a == nil || a.Batch == nil || len(wording.Binary) > 0 { // each file needs a place on the card
		return Likeness{}
	}
	args, err := decodeTree(intent.Args)
	if err != nil {
		return Likeness{}
	}
	common := []any{
		string(intent.Agent), string(intent.SessionID), string(intent.OnBehalfOf), string(intent.Action),
		a.Batch.vary.omit(args),
	}
	return Likeness{request: DigestOf(mustCanonical(common)), Max: a.Batch.Max}
}

// Under adds who must decide. Only the tier's own review is shared: any other reason singles a proposal out.
func (l Likeness) Under(v Verdict) Likeness {
	singledOut := slices.ContainsFunc(v.Reasons, func(r Reason) bool {
		return r.Cause != TierApplies && r.Cause != MustBeSigned
	})
	if l.Max == 0 || v.Outcome != Review || v.Tier == Commit || singledOut || len(v.Editors) > 0 {
		return Likeness{}
	}
	l.review = fmt.Sprint(v.Tier, v.Seats, v.SelfReview, v.Confirm)
	return l
}
