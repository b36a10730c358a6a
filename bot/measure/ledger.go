package measure

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Ledger holds the measures of some stretch of the audit trail.
type Ledger struct {
	Figures map[Key]*Figures
	// Unreadable counts the entries that were left out, because their proposal is damaged or gone.
	Unreadable int
	workloads  map[seat]*Workload
	click      click // the latest
	// globNames holds, for each glob, the actions under it that have keys of their own.
	globNames map[policy.ActionName][]policy.ActionName
}

func newLedger() *Ledger {
	return &Ledger{
		Figures:   map[Key]*Figures{},
		workloads: map[seat]*Workload{},
		globNames: map[policy.ActionName][]policy.ActionName{},
	}
}

func (l *Ledger) at(key Key) *Figures {
	if l.Figures[key] == nil {
		l.Figures[key] = newFigures()
	}
	return l.Figures[key]
}

// merge adds the part of the other ledger that is in the scope.
func (l *Ledger) merge(other *Ledger, scope Scope) {
	for key, figures := range other.Figures {
		if scope.Has(key.Group) {
			l.at(key).merge(figures)
		}
	}
	if scope.Everything {
		l.Unreadable += other.Unreadable
		for _, w := range other.workloads {
			l.workloadOf(w.Group, policy.Reviewer{Who: w.Who, Name: w.Name}).merge(w)
		}
	}
}

// Scope is what someone may see: everything, or the figures of some groups and none about a person.
type Scope struct {
	Everything bool
	Groups     []policy.GroupName
}

// Has reports whether the group's figures may be seen.
func (s Scope) Has(group policy.GroupName) bool {
	return s.Everything || slices.Contains(s.Groups, group)
}

// Dimension is a part of the key.
type Dimension string

// The dimensions.
const (
	ByTier   Dimension = "tier"
	ByGroup  Dimension = "group"
	ByAction Dimension = "action"
)

// Dimensions lists them all.
var Dimensions = []Dimension{ByTier, ByGroup, ByAction}

// ParseDimension reads a dimension's name.
func ParseDimension(name string) (Dimension, error) {
	if !slices.Contains(Dimensions, Dimension(name)) {
		return "", fmt.Errorf("%q is not tier, group or action", name)
	}
	return Dimension(name), nil
}

func (d Dimension) of(key Key) string {
	switch d {
	case ByTier:
		return string(key.Tier)
	case ByGroup:
		return string(key.Group)
	default:
		return string(key.Action)
	}
}

func (d Dimension) compare(a, b string) int {
	if d == ByTier && policy.Tier(a).Above(policy.Tier(b)) {
		return 1
	} else if d == ByTier && policy.Tier(b).Above(policy.Tier(a)) {
		return -1
	}
	return cmp.Compare(a, b)
}

// Row is the figures of one tier, group or action.
type Row struct {
	Name string
	*Figures
}

func (l *Ledger) rows(by Dimension) (rows []Row) {
	sums := map[string]*Figures{}
	for key, figures := range l.Figures {
		if sums[by.of(key)] == nil {
			sums[by.of(key)] = newFigures()
		}
		sums[by.of(key)].merge(figures)
	}
	for _, name := range slices.SortedFunc(maps.Keys(sums), by.compare) {
		rows = append(rows, Row{name, sums[name]})
	}
	return rows
}

func (l *Ledger) total() Row {
	total := newFigures()
	for _, figures := range l.Figures {
		total.merge(figures)
	}
	return Row{"all", total}
}

type seat struct {
	group policy.GroupName
	who   policy.Principal
}

// Workload is what one reviewer decided for one group.
type Workload struct {
	Who      policy.Principal `json:"reviewer"`
	Name     string           `json:"name"`
	Group    policy.GroupName `json:"group"`
	Approved int              `json:"approved"`
	Rejected int              `json:"rejected"`
	Edited   int              `json:"edited"`
	// Times runs from a proposal to their decision.
	Times Times `json:"time_to_decide"`
}

func (l *Ledger) workloadOf(group policy.GroupName, reviewer policy.Reviewer) *Workload {
	at := seat{group, reviewer.Who}
	if l.workloads[at] == nil {
		l.workloads[at] = &Workload{Who: reviewer.Who, Group: group}
	}
	l.workloads[at].Name = cmp.Or(reviewer.Name, string(reviewer.Who))
	return l.workloads[at]
}

func (w *Workload) add(event store.Event, waited time.Duration) {
	w.Times.add(waited)
	switch event {
	case store.EventApproved:
		w.Approved++
	case store.EventRejected:
		w.Rejected++
	default:
		w.Edited++
	}
}

func (w *Workload) merge(other *Workload) {
	w.Approved += other.Approved
	w.Rejected += other.Rejected
	w.Edited += other.Edited
	w.Times.merge(other.Times)
}

// reviewers are in order of group and name, and so are not ranked.
func (l *Ledger) reviewers() []*Workload {
	return slices.SortedFunc(maps.Values(l.workloads), func(a, b *Workload) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Who, b.Who))
	})
}
