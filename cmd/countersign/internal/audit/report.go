package audit

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/store"
)

const maxFaults = 100

// Report is what verifying found.
type Report struct {
	Whole      bool    `json:"whole"`
	Faults     []Fault `json:"faults"`
	MoreFaults int     `json:"more_faults,omitzero"`

	Selection Selection `json:"partial,omitzero"`
	First     int64     `json:"first"`
	Last      int64     `json:"last"`
	Entries   int64     `json:"entries"`
	Policies  int64     `json:"policies"`
	Proposals int64     `json:"proposals"`
	// Signatures counts the signed decisions, and PinnedSignatures those whose passkey the auditor named.
	Signatures       int64 `json:"signatures,omitzero"`
	PinnedSignatures int64 `json:"pinned_signatures,omitzero"`
	// Masked and Erased count the proposals whose digest could not be recomputed.
	Masked int64 `json:"masked"`
	Erased int64 `json:"erased"`
	// Uncovered counts the records of which no entry holds hashes, since an earlier version wrote them.
	Uncovered int64 `json:"uncovered"`
	// MaskedLater counts those with parts that cannot be checked, because a later policy masks something in them.
	MaskedLater int64 `json:"masked_later"`
	// PartlyChecked counts those with parts whose hashes lie outside a partial export.
	PartlyChecked int64 `json:"partly_checked"`
	// RecordsAsOf is the entry up to which the records must show every step.
	RecordsAsOf int64 `json:"records_as_of"`
	// Checkpoints are those that were given and hold.
	Checkpoints []store.Checkpoint `json:"checkpoints,omitempty"`
	// Head is left out unless the chain is sound, so that nobody keeps a checkpoint of a broken one.
	Head store.Checkpoint `json:"head,omitzero"`
}

// Fault is one thing that does not hold. Entry is zero if it concerns no one entry.
type Fault struct {
	Entry   int64  `json:"entry,omitzero"`
	Message string `json:"message"`
}

// Err returns the first fault, if there is any.
func (r *Report) Err() error {
	if r.Whole {
		return nil
	}
	return fmt.Errorf("the audit trail does not verify: %s", r.Faults[0].Message)
}

// WriteText writes the report for people.
func (r *Report) WriteText(w io.Writer) error {
	var lines []string
	for _, fault := range r.Faults {
		lines = append(lines, "Fault: "+fault.Message+".")
	}
	if r.MoreFaults > 0 {
		lines = append(lines, fmt.Sprintf("There are %d more.", r.MoreFaults))
	}
	if r.Whole {
		lines = slices.Concat(lines, r.scopeLines(), r.signatureLines(), r.uncheckedLines(), r.checkpointLines())
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(card.Visible(line) + "\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// scopeLines say what was verified.
func (r *Report) scopeLines() []string {
	lines := []string{fmt.Sprintf("Verified %s, %s and %s.",
		english.Plural(int(r.Entries), "entry", "entries"),
		english.Plural(int(r.Proposals), "proposal", ""),
		english.Plural(int(r.Policies), "policy", "policies"))}
	switch {
	case r.Selection.ID != "":
		lines = append(lines, fmt.Sprintf("This is a partial export, of proposal %s: "+
			"each entry matches its hash, but a missing entry would not be noticed.", r.Selection.ID))
	case !r.Selection.whole() && r.Entries > 0:
		lines = append(lines, fmt.Sprintf("This is a partial export: "+
			"it verifies from its first link, entry %d, to entry %d, and says nothing of the rest.", r.First, r.Last))
	}
	if r.RecordsAsOf < r.Last {
		const grew = "The chain grew while it was read: the records may lack what came after entry %d."
		lines = append(lines, fmt.Sprintf(grew, r.RecordsAsOf))
	}
	return lines
}

func (r *Report) signatureLines() []string {
	if r.Signatures == 0 {
		return nil
	}
	lines := []string{fmt.Sprintf("Decisions with a valid passkey signature: %d.", r.Signatures)}
	if unpinned := r.Signatures - r.PinnedSignatures; unpinned > 0 {
		return append(lines, fmt.Sprintf("For %d of them, only the trail says whose passkey it is. "+
			"Name the passkeys that you know with --key.", unpinned))
	}
	return append(lines, "Each is by a passkey that --key names.")
}

// uncheckedLines count what could not be verified.
func (r *Report) uncheckedLines() (lines []string) {
	for _, unchecked := range []struct {
		count int64
		what  string
	}{
		{r.Masked, "Digests that cannot be recomputed, because secrets are masked"},
		{r.Erased, "Digests that cannot be recomputed, because the content was erased"},
		{r.Uncovered, "Records from an earlier version, whose text, results and times have no hashes"},
		{r.MaskedLater, "Records with text that can be verified only in the database, because a later policy masks it"},
		{r.PartlyChecked, "Records that are checked only in part, " +
			"because some of their entries lie outside this export"},
	} {
		if unchecked.count > 0 {
			lines = append(lines, fmt.Sprintf("%s: %d.", unchecked.what, unchecked.count))
		}
	}
	return lines
}

func (r *Report) checkpointLines() (lines []string) {
	for _, held := range r.Checkpoints {
		lines = append(lines, fmt.Sprintf("The checkpoint at entry %d holds.", held.Seq))
	}
	if r.Head.Seq == 0 {
		return lines
	}
	if len(r.Checkpoints) == 0 {
		lines = append(lines, "Without --checkpoint, a trail that was rewritten with fresh hashes would pass too.")
	}
	return append(lines, "Head: "+r.Head.String())
}
