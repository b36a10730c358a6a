package store

import (
	"context"
	"iter"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/policy"
)

// Entry is one line of the audit trail. It holds digests and names, and never an argument, a result or
// free text, so that those can be erased without breaking the chain.
type Entry struct {
	Seq      int64             `json:"seq"` // set by the store
	At       time.Time         `json:"at"`
	Event    Event             `json:"event"`
	Proposal policy.ID         `json:"proposal,omitzero"`
	Digest   policy.Digest     `json:"digest,omitzero"`
	Agent    policy.AgentName  `json:"agent,omitzero"`
	Action   policy.ActionName `json:"action,omitzero"`
	// Session is the one that the event opened or ended.
	Session policy.SessionID `json:"session,omitzero"`
	// State is the proposal's state after the event, if the event changed it.
	State State `json:"state,omitzero"`
	// Revision is the policy that the event published. Digest is then that of its file.
	Revision RevisionID `json:"revision,omitzero"`

	By      policy.Principal   `json:"by,omitzero"`
	Account policy.Account     `json:"account,omitzero"`
	Groups  []policy.GroupName `json:"groups,omitempty"` // the person's authority at the time, or a review's seats
	// Role is the group for which a person decided or, on arrival, the resource's owner.
	Role     policy.GroupName   `json:"role,omitzero"`
	Tier     policy.Tier        `json:"tier,omitzero"` // on arrival
	Incident string             `json:"incident,omitzero"`
	Bypassed []policy.GroupName `json:"bypassed,omitempty"` // the seats that an override left empty
	// Batch is the one that the proposal arrived in.
	Batch policy.ID `json:"batch,omitzero"`
	// SharedCard is set for a decision on one. Together then counts the proposals that the decision covered.
	SharedCard policy.ID `json:"shared_card,omitzero"`
	Together   int       `json:"together,omitzero"`
	// Grant is the one that the event opened or ended, or that allowed the proposal.
	Grant policy.ID `json:"grant,omitzero"`
	// Passkey is the one that the event changed.
	Passkey *PublicPasskey `json:"passkey,omitzero"`
	// Codes say why: causes and rule names, a reason code, the ground of a refusal, or an outcome.
	Codes []string `json:"codes,omitempty"`
	// Signature is that of an approval or an override.
	Signature *Signature `json:"signature,omitzero"`
	// Hashes cover what the step wrote in the proposal's record.
	Hashes Hashes `json:"hashes,omitempty"`
}

// Event is what an entry records.
type Event string

// The events.
const (
	EventProposed      Event = "proposed"
	EventInvalid       Event = "invalid" // a request that never became a proposal
	EventApproved      Event = "approved"
	EventRejected      Event = "rejected"
	EventRefused       Event = "refused" // someone tried what they may not
	EventEdited        Event = "edited"
	EventEscalated     Event = "escalated"
	EventCleared       Event = "cleared"
	EventQueueFull     Event = "queue_full"
	EventUndeliverable Event = "undeliverable"
	EventLapsed        Event = "lapsed"
	EventReseated      Event = "reseated" // an approval moved to the seat in Role, from the one in Codes
	EventExpired       Event = "expired"
	EventWithdrawn     Event = "withdrawn"
	EventSuperseded    Event = "superseded"
	EventRevoked       Event = "revoked"
	EventReserved      Event = "reserved"
	EventAnswered      Event = "answered"
	EventChecked       Event = "checked"
	EventGaveUp        Event = "gave_up"
	EventSettled       Event = "settled"
	EventMarked        Event = "marked"
	EventUndoProposed  Event = "undo_proposed"
	EventUndoReplaced  Event = "undo_replaced" // by its successor
	EventTimedOut      Event = "timed_out"

	EventOverridePrepared Event = "override_prepared"
	EventOverridden       Event = "overridden"
	EventReviewOverdue    Event = "review_overdue"
	EventReviewClosed     Event = "review_closed"
	EventPaused           Event = "paused"
	EventResumed          Event = "resumed"
	EventTicketIssued     Event = "ticket_issued"
	EventSignedIn         Event = "signed_in"

	EventDrawn    Event = "drawn" // for a second look
	EventLookedAt Event = "looked_at"
	EventErased   Event = "erased"

	EventPolicyPublished Event = "policy_published"
	EventPolicyRefused   Event = "policy_refused"

	EventCheckpoint Event = "checkpoint" // its code is the one that was posted
)

// Link is an entry as the chain holds it.
type Link struct {
	Seq   int64  `gorm:"primaryKey;autoIncrement:false"`
	Entry string // as JSON
	Hash  string
}

// TableName is for GORM.
func (Link) TableName() string { return "audit_entries" }

// entryRow is a link as it is written. The hash does not cover ProposalID, which only serves searches.
type entryRow struct {
	Link
	ProposalID policy.ID
}

// head is the end of the audit chain, the counter of job ids, the kill switch, and the policy in force.
type head struct {
	ID        int64
	Seq       int64
	Hash      string
	LastJobID int64
	Pauses    string // as JSON
	Edition   Edition
	// Rollbacks counts the times that commits were found lost. Recovering is set until the last is dealt with.
	Rollbacks  int64
	Recovering bool

	// A writer must agree with the database on these.
	indexKey string
	schema   int64
}

func (head) TableName() string { return "head" }

// chainHash ties an entry to everything before it.
func chainHash(previous, entry string) string { return policy.DigestOf([]byte(previous + entry)).Hex() }

func (h *head) append(entry Entry) (entryRow, error) {
	entry.Seq = h.Seq + 1
	text, err := json.Marshal(entry, json.Deterministic(true))
	if err != nil {
		return entryRow{}, err
	}
	link := Link{Seq: entry.Seq, Entry: string(text)}
	link.Hash = chainHash(h.Hash, link.Entry)
	h.Seq, h.Hash = link.Seq, link.Hash
	return entryRow{Link: link, ProposalID: entry.Proposal}, nil
}

// Audit yields the whole trail in order. It ends with an error at the first entry that breaks the chain.
func (s *Store) Audit(ctx context.Context) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		var read Checkpoint
		end, err := readHead(s.read(ctx))
		if err != nil {
			yield(Entry{}, err)
			return
		}
		for read.Seq < end.Seq {
			var rows []Link
			last := min(read.Seq+pageSize, end.Seq)
			err := s.read(ctx).Where("seq > ? AND seq <= ?", read.Seq, last).Order("seq").Find(&rows).Error
			if err != nil {
				yield(Entry{}, unavailable(err))
				return
			}
			if len(rows) == 0 {
				rows = []Link{{Seq: end.Seq + 1}} // the whole page is gone
			}
			for _, row := range rows {
				entry, err := read.Follow(row)
				if err == nil && read.Seq == end.Seq {
					err = read.Reaches(end)
				}
				if !yield(entry, err) || err != nil {
					return
				}
			}
		}
	}
}
