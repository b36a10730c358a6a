package measure

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

const (
	// minSample is how many decisions a finding needs, for a reviewer, their peers or an action.
	minSample = 20
	// approvalGap is by how many percentage points a reviewer's approval rate must exceed their peers' to stand out.
	approvalGap = 15
	// speedFactor is how many times faster than their peers a reviewer must be to stand out.
	speedFactor = 4
)

// Findings are reasons to take a closer look. They prove nothing.
type Findings struct {
	Standouts  []Standout  `json:"reviewers"`
	Candidates []Candidate `json:"always_approved"`
}

// Standout is a reviewer who may be rubber-stamping. Their peers are all others who decided for the same group.
type Standout struct {
	*Workload    `json:",inline"`
	ApprovesMore bool  `json:"approves_more"`
	Faster       bool  `json:"faster"`
	PeerApproved int   `json:"peers_approved"`
	PeerTimes    Times `json:"peers_time_to_decide"`
}

// Candidate is an action whose review changed nothing.
type Candidate struct {
	Action   policy.ActionName `json:"action"`
	Approved int               `json:"approved"`
}

func (l *Ledger) findings() Findings { return Findings{l.standouts(), l.candidates()} }

func (l *Ledger) standouts() (standouts []Standout) {
	reviewers := l.reviewers()
	for _, w := range reviewers {
		if w.Times.Count < minSample {
			continue
		}
		var peers Workload
		for _, other := range reviewers {
			if other != w && other.Group == w.Group {
				peers.merge(other)
			}
		}
		own, theirs := w.Times.Count, peers.Times.Count
		s := Standout{
			Workload: w, PeerApproved: peers.Approved, PeerTimes: peers.Times,
			ApprovesMore: 100*(w.Approved*theirs-peers.Approved*own) >= approvalGap*own*theirs,
			Faster:       w.Times.median()*speedFactor <= peers.Times.median() && peers.Times.median() > 0,
		}
		if theirs >= minSample && (s.ApprovesMore || s.Faster) {
			standouts = append(standouts, s)
		}
	}
	return standouts
}

func (l *Ledger) candidates() (candidates []Candidate) {
	belowCommit := map[string]int{}
	for key, f := range l.Figures {
		if policy.Commit.Above(key.Tier) {
			belowCommit[string(key.Action)] += f.approvingClicks
		}
	}
	for _, row := range l.rows(ByAction) {
		trouble := row.Counts[Rejections] + row.Counts[Edits] + row.Counts[Reversals] +
			row.Counts[Incidents] + row.Counts[UnreviewedIncidents]
		if trouble == 0 && belowCommit[row.Name] >= minSample {
			candidates = append(candidates, Candidate{policy.ActionName(row.Name), belowCommit[row.Name]})
		}
	}
	return candidates
}

func (s Standout) String() string {
	var ways []string
	if s.ApprovesMore {
		ways = append(ways, "approves more")
	}
	if s.Faster {
		ways = append(ways, "decides faster")
	}
	return fmt.Sprintf(
		"%s %s than others for %s: approved %d of %d, in a median of %s. The others approved %d of %d, in %s.",
		short(s.Name), strings.Join(ways, " and "), short(s.Group),
		s.Approved, s.Times.Count, s.Times.text(50), s.PeerApproved, s.PeerTimes.Count, s.PeerTimes.text(50))
}

func (c Candidate) String() string {
	return fmt.Sprintf(
		"%.80s was approved %d times, and never rejected or edited. It is a candidate for a shadow allow rule.",
		c.Action, c.Approved)
}

// short keeps a name to one line, and to a length that fits a digest even if every letter is spelt out.
func short[Name ~string](name Name) string {
	const most = 32
	letters := []rune(strings.Join(strings.Fields(string(name)), " "))
	if len(letters) > most {
		letters = append(letters[:most-1], '…')
	}
	return string(letters)
}

// Lines describes every finding, with hidden characters spelt out.
func (f Findings) Lines() []string {
	lines := f.rawLines(math.MaxInt)
	for i, line := range lines {
		lines[i] = card.Visible(line)
	}
	return lines
}

// rawLines describes at most that many findings of each kind, and says how many more there are.
func (f Findings) rawLines(most int) []string {
	lines := append(firstOf(f.Standouts, most, "more reviewer stands out", "more reviewers stand out"),
		firstOf(f.Candidates, most, "more action is always approved", "more actions are always approved")...)
	if len(lines) == 0 {
		return []string{
			fmt.Sprintf("Nothing stands out among the reviewers and actions with %d decisions or more.", minSample),
		}
	}
	return lines
}

func firstOf[T fmt.Stringer](findings []T, most int, one, many string) (lines []string) {
	for _, finding := range findings[:min(most, len(findings))] {
		lines = append(lines, finding.String())
	}
	if more := len(findings) - most; more > 0 {
		lines = append(lines, english.Plural(more, one, many)+": see countersign report.")
	}
	return lines
}
