package record

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// The parts that are content. Erasure removes them, so their hashes are salted.
const (
	MaskedIntent store.Part = "intent"
	wording      store.Part = "wording"
	claims       store.Part = "claims"
	edits        store.Part = "edits"
	comment      store.Part = "comment" // one for each decision
	Answer       store.Part = "answer"
	result       store.Part = "result"
	note         store.Part = "note"
)

// The parts that erasure keeps. They hold only names, codes and times.
const (
	terms       store.Part = "terms"
	decision    store.Part = "decision" // numbered
	seats       store.Part = "seats"
	drawn       store.Part = "drawn"
	override    store.Part = "override"
	reminder    store.Part = "reminder"
	attempt     store.Part = "attempt"     // numbered
	observation store.Part = "observation" // numbered
	successor   store.Part = "successor"
	undo        store.Part = "undo"
	Erasure     store.Part = "erasure"
)

func numbered(kind store.Part, i int) store.Part { return kind + "." + store.Part(strconv.Itoa(i)) }

func kindOf(part store.Part) store.Part {
	kind, _, _ := strings.Cut(string(part), ".")
	return store.Part(kind)
}

// partNames say what each kind of part holds. Those of numbered parts follow an ordinal.
var partNames = map[store.Part]string{
	MaskedIntent: "request", wording: "card text", claims: "statement from the agent", edits: "list of edits",
	comment: "decision's comment", result: "result", note: "note", terms: "verdict or another fixed field",
	decision: "decision", seats: "list of seats", drawn: "draw for a second look", override: "override",
	reminder: "reminder time", attempt: "call", observation: "check of the target", successor: "successor",
	undo: "undo", Erasure: "erasure", Answer: "answer",
}

// Describe names a part of a record for a reader, such as "the 1st decision" for decision.0.
func Describe(part store.Part) string {
	name, known := partNames[kindOf(part)]
	if !known {
		return "an unknown part"
	}
	_, suffix, _ := strings.Cut(string(part), ".")
	if i, err := strconv.Atoi(suffix); err == nil {
		return "the " + humanize.Ordinal(i+1) + " " + name
	}
	return "the " + name
}

// IsContent reports whether erasure removes the part.
func IsContent(part store.Part) bool {
	content := []store.Part{MaskedIntent, wording, claims, edits, comment, Answer, result, note}
	return slices.Contains(content, kindOf(part))
}

// MayWrite reports whether a real step could write this part, given the proposal's state and the hashes in its
// earlier entries. Without this check, a forged entry at the end of the chain could validate a rewritten record.
func MayWrite(part store.Part, state store.State, earlier store.Hashes) bool {
	if len(earlier) == 0 {
		return true
	}
	switch kindOf(part) {
	case decision, observation, drawn:
		return earlier[part] == ""
	case comment:
		return earlier[decision+part[len(comment):]] == ""
	case seats, override, Answer:
		return state == store.Pending
	case note, successor:
		return state == store.Pending || state == store.Approved || state == store.Executing
	case attempt, result:
		unfinished := []store.State{store.Pending, store.Approved, store.Executing, store.Indeterminate}
		return slices.Contains(unfinished, state)
	case reminder, undo:
		return true
	default:
		return false
	}
}

// IsReply reports whether the part holds what an executor answered, which a late reply writes in any state.
func IsReply(part store.Part) bool { return kindOf(part) == attempt || kindOf(part) == result }

// parts holds the value of each part that a record has.
type parts map[store.Part]any

// take moves a field of a record into a part, unless it is zero.
func take[T any](into parts, part store.Part, field *T) {
	if !reflect.ValueOf(field).Elem().IsZero() {
		into[part] = *field
	}
	*field = *new(T)
}

// split divides the record into parts. Any field that is left over goes into the terms, so every field is hashed.
func (r Record) split() parts {
	all := parts{}
	r.ID, r.State, r.Digest = "", "", "" // entries hold these in the clear
	r.takeWording(all)
	r.takeIntent(all)
	r.takeEdits(all)
	r.takeDecisions(all)
	take(all, claims, &r.Claims)
	take(all, Answer, &r.Answer)
	take(all, drawn, &r.Drawn)
	take(all, reminder, &r.Override.RemindAt)
	take(all, override, &r.Override)
	take(all, note, &r.Note)
	take(all, successor, &r.SupersededBy)
	take(all, undo, &r.UndoneBy)
	for i, made := range r.Attempts {
		all[numbered(attempt, i)] = made
	}
	for i, seen := range r.Observations {
		all[numbered(observation, i)] = seen
	}
	if len(r.Result) > 0 {
		all[result] = []jsontext.Value{r.Result} // in a list, since an empty object is a result too
	}
	r.Attempts, r.Observations, r.Result = nil, nil, nil
	all[terms] = r
	return all
}

func (r *Record) takeIntent(into parts) {
	switch r.Unverifiable {
	case SecretsMasked:
		into[MaskedIntent] = []jsontext.Value{r.Intent}
		r.Unverifiable = ""
	case Erased:
		into[Erasure] = store.Retention{ErasedAt: r.ErasedAt, WasFor: r.WasFor}
		r.Unverifiable = ""
		r.ErasedAt = time.Time{}
		r.WasFor = ""
	case Altered:
	}
	r.Intent = nil // its digest covers one that is not masked
}

// takeWording takes the card's words and the verdict's, unless they are just what erasure leaves.
func (r *Record) takeWording(into parts) {
	words := struct {
		Card    policy.Wording `json:"card"`
		Reasons []string       `json:"reasons"`
	}{Card: r.Wording}
	words.Card.Reversibility = ""
	r.Wording = policy.Wording{Reversibility: r.Wording.Reversibility}

	blank := r.Unverifiable == Erased && reflect.ValueOf(words.Card).IsZero()
	r.Verdict.Reasons = slices.Clone(r.Verdict.Reasons)
	for i, code := range r.Verdict.Codes() {
		reason := &r.Verdict.Reasons[i]
		blank = blank && reason.Text == ErasedGround(code)
		words.Reasons = append(words.Reasons, reason.Text)
		reason.Text = ""
	}
	if !blank {
		into[wording] = words
	}
}

func (r *Record) takeEdits(into parts) {
	var all map[int][]policy.Edit
	r.Amendments = slices.Clone(r.Amendments)
	for i, amendment := range r.Amendments {
		if len(amendment.Edits) > 0 {
			if all == nil {
				all = map[int][]policy.Edit{}
			}
			all[i] = amendment.Edits
		}
		r.Amendments[i].Edits = nil
	}
	take(into, edits, &all)
}

// seat is what can change about an approval while its review is open.
type seat struct {
	Kind store.DecisionKind `json:"kind"`
	Role policy.GroupName   `json:"role"`
}

func (r *Record) takeDecisions(into parts) {
	var taken []seat
	next := 0
	for _, d := range r.Decisions {
		// Closures come last, so a later decision would change their numbers.
		suffix := "." + store.Part(d.Kind)
		if d.Kind != store.Closing && d.Kind != store.LookingAgain {
			suffix = numbered("", next)
			next++
		}
		if d.Kind == store.Approval || d.Kind == store.Lapsed {
			taken = append(taken, seat{d.Kind, d.Role})
			d.Kind, d.Role = store.Approval, ""
		}
		d.Digest = "" // its entry holds it in the clear
		take(into, comment+suffix, &d.Comment)
		into[decision+suffix] = d
	}
	take(into, seats, &taken)
	r.Decisions = nil
}
