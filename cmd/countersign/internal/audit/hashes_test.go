package audit_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/record"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/audit"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

const (
	pin  = "4711"
	note = "left at the door"
)

// story is a trail with one proposal.
type story struct {
	*trail
	db storetest.Database
	p  store.Proposal
	// released has steps written as the first release wrote them, without hashes.
	released  bool
	revisions store.RevisionID
}

func newStory(t *testing.T, secrets ...string) *story {
	db := storetest.SQLite(t)
	s := &story{trail: newTrail(t, db), db: db}
	s.publish(secrets...)
	intent := policy.Intent{
		ID: "0123456789", Salt: "pepper", Agent: "helper", Action: "pay", Resource: "order/1", OnBehalfOf: "fay",
		ExpiresAt: s.now.Add(time.Hour), Args: fmt.Appendf(nil, `{"note":%q,"pin":%q}`, note, pin),
		Call: policy.Call{HTTP: &policy.HTTP{Method: "PUT", Path: "/pay", Headers: map[string]string{"Pin": pin}, Body: pin}},
	}
	frozen, err := intent.Freeze()
	must(t, err)
	edit := policy.Edit{Path: policy.Path{"note"}, Before: []byte(`"lost"`), After: []byte(`"` + note + `"`)}
	s.p = store.Proposal{
		ID: intent.ID, Agent: intent.Agent, Action: intent.Action, Resource: intent.Resource, Intent: frozen,
		Terms: store.Terms{
			Digest: frozen.Digest(), ExpiresAt: intent.ExpiresAt, Plan: policy.Plan{VerifyWithin: policy.Period(time.Hour)},
			Wording: policy.Wording{Summary: "Pay: " + note, Secrets: secrets, Diff: &edit, Readings: []policy.Reading{{Text: "$4"}}},
			Claims:  store.Claims{Why: "It broke", Evidence: []store.Evidence{{Title: "Photo", URL: "https://example.com"}}},
			Verdict: policy.Verdict{
				Outcome: policy.Review, Tier: policy.Commit, Seats: []policy.GroupName{"finance", "support"},
				Reasons: []policy.Reason{{Cause: policy.RuleFired, Rule: "large", Text: "It is large"}},
			},
			Amendments: []store.Amendment{{By: policy.Reviewer{Who: "eve", Name: "Eve"}, Edits: []policy.Edit{edit}}},
		},
	}
	return s
}

func (s *story) publish(secrets ...string) {
	s.revisions++
	source := fmt.Appendf(nil, `agents: {helper: {actions: [pay]}}
actions:
  pay:
    tier: observe
    schema: {type: object, properties: {note: {type: string}, pin: {type: string}}}
    secret: [%s]
    resource: order
    summary: Pay
    execute: caller
`, strings.Join(secrets, ", "))
	s.write(store.Change{
		Revision: &store.Revision{ID: s.revisions, Source: source},
		Entries:  []store.Entry{{At: s.now, Event: store.EventPolicyPublished, Revision: s.revisions, Digest: policy.DigestOf(source)}},
	})
}

func (s *story) write(change store.Change) {
	s.Helper()
	must(s, s.store.Write(s.Context(), store.Needs{}, func(*store.View) (store.Change, error) { return change, nil }))
}

// then commits each event a minute after the last, and reads the proposal back.
func (s *story) then(events ...lifecycle.Event) {
	s.Helper()
	for _, event := range events {
		s.now = s.now.Add(time.Minute)
		_, change, err := lifecycle.Apply(s.p, s.now, event)
		must(s, err)
		if s.released {
			for i := range change.Entries {
				change.Entries[i].Hashes = nil
			}
			for _, changed := range [][]store.Proposal{change.Created, change.Updated} {
				for i := range changed {
					changed[i].Coverage = store.Coverage{}
				}
			}
		}
		s.write(change)
		s.p, err = s.store.Proposal(s.Context(), s.p.ID)
		must(s, err)
	}
}

func (s *story) decision(kind store.DecisionKind, who policy.Principal, role policy.GroupName) store.Decision {
	return store.Decision{
		Kind: kind, Reviewer: policy.Reviewer{Who: who, Name: string(who), Groups: []policy.GroupName{role}}, Role: role,
		Digest: s.p.Digest, Reason: policy.ReasonCode{Code: "checked", Label: "Checked"}, Comment: "I saw " + pin, At: s.now,
	}
}

func (s *story) review() {
	s.then(
		lifecycle.Admitted{},
		lifecycle.Decided{Decision: s.decision(store.Approval, "ann", "finance")},
		lifecycle.Reseated{Decision: 0, Role: "support"},
		lifecycle.Decided{Decision: s.decision(store.Approval, "bob", "finance")},
		lifecycle.Lapsed{Decision: 1},
	)
}

func (s *story) finish() {
	override := store.Override{ExpiresAt: s.now.Add(time.Hour), Bypassed: []policy.GroupName{"finance"}, RemindAt: s.now}
	absent := lifecycle.Observed{Finding: policy.Absent, Detail: "HTTP 404"}
	s.then(
		lifecycle.Overridden{Decision: s.decision(store.Overriding, "max", "commanders"), Override: override},
		lifecycle.Reserved{}, lifecycle.Answered{Outcome: store.NotSent, Result: []byte(`"busy"`)},
		lifecycle.Reserved{}, lifecycle.Answered{Outcome: store.Accepted, Detail: "HTTP 200", Result: []byte(`{"paid": "<4>"}`)},
		absent, absent, lifecycle.Refused{By: "eve"}, absent, lifecycle.Observed{Finding: policy.Verified, Detail: "HTTP 200"},
		lifecycle.Sampled{}, lifecycle.ReviewOverdue{Next: s.now.Add(time.Hour)},
		lifecycle.ReviewClosed{Closure: s.decision(store.Closing, "sam", "security")},
		lifecycle.Marked{Decision: s.decision(store.Marking, "ann", "support")},
		lifecycle.UndoProposed{Undo: "first"}, lifecycle.UndoEnded{Undo: "second", State: store.Rejected},
	)
}

func (s *story) verify(checkpoints ...store.Checkpoint) *audit.Report {
	s.Helper()
	report, err := audit.Verify(s.Context(), s.archive, checkpoints, quiet)
	must(s, err)
	return report
}

// overwrite changes the record as someone with the database would.
func (s *story) overwrite(p store.Proposal) {
	quoted := func(value any) string { return strings.ReplaceAll(encoded(s, value), "'", "''") }
	s.db.Exec(s, fmt.Sprintf("UPDATE proposals SET terms = '%s', progress = '%s'", quoted(p.Terms), quoted(p.Progress)))
}

// exported is an export, with its one record open to change.
type exported struct {
	testing.TB
	lines []map[string]jsontext.Value
	at    int
	shown struct {
		record.Record
		AsOf    int64        `json:"as_of"`
		Covered bool         `json:"covered,omitzero"`
		Salts   record.Salts `json:"salts,omitempty"`
	}
}

func (s *story) export(selection audit.Selection) *exported {
	s.Helper()
	var text bytes.Buffer
	_, err := audit.Export(s.Context(), s.archive, selection, audit.JSONL, &text, quiet)
	must(s, err)
	e := &exported{TB: s}
	for text := range bytes.Lines(text.Bytes()) {
		var line map[string]jsontext.Value
		must(s, json.Unmarshal(text, &line))
		if line["proposal"] != nil {
			e.at = len(e.lines)
			must(s, json.Unmarshal(line["proposal"], &e.shown, json.RejectUnknownMembers(true)))
		}
		e.lines = append(e.lines, line)
	}
	return e
}

// verify writes the export anew with a closing line that fits, as a forger would.
func (e *exported) verify(checkpoints ...store.Checkpoint) *audit.Report {
	e.Helper()
	e.lines[e.at]["proposal"] = jsontext.Value(encoded(e, e.shown))
	var text string
	last := len(e.lines) - 1
	for _, line := range e.lines[:last] {
		text += encoded(e, line) + "\n"
	}
	var end map[string]string
	must(e, json.Unmarshal(e.lines[last]["end"], &end))
	end["digest"] = string(policy.DigestOf([]byte(text)))
	report, err := audit.VerifyExport(e.Context(), strings.NewReader(text+`{"end":`+encoded(e, end)+"}\n"), checkpoints, quiet)
	must(e, err)
	return report
}

func TestAChangeToAnyExportedFieldFailsVerification(t *testing.T) {
	for name, test := range map[string]struct {
		secrets []string
		tell    func(*story)
	}{
		"pending":     {tell: (*story).review},
		"revoked":     {tell: func(s *story) { s.review(); s.then(lifecycle.Revoked{Note: "The rules changed"}) }},
		"finished":    {tell: func(s *story) { s.review(); s.finish() }},
		"with secret": {secrets: []string{"pin"}, tell: func(s *story) { s.review(); s.finish() }},
		"erased, then marked": {secrets: []string{"pin"}, tell: func(s *story) {
			s.review()
			s.finish()
			s.then(lifecycle.Erased{}, lifecycle.Marked{Decision: s.decision(store.Marking, "bob", "finance")})
		}},
		"erased long ago": {tell: func(s *story) {
			s.then(lifecycle.Admitted{}, lifecycle.Superseded{By: "next", Note: "Edited"}, lifecycle.Erased{})
			s.now = s.now.Add(48 * time.Hour)
			s.publish("note")
		}},
		"open at the upgrade": {secrets: []string{"pin"}, tell: func(s *story) {
			s.released = true
			s.review()
			s.released = false
			s.then(lifecycle.Refused{By: "eve"})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, test.secrets...)
			test.tell(s)
			sound, export := s.verify(), s.export(audit.Selection{})
			must(t, sound.Err())
			must(t, export.verify(sound.Head).Err())

			genuine := encoded(t, export.shown)
			for path := range mutations(t, &export.shown) {
				if encoded(t, export.shown) != genuine && export.verify(sound.Head).Whole {
					t.Errorf("in the export, %s goes unnoticed", path)
				}
			}

			genuine = encoded(t, record.Of(s.p))
			for _, fields := range []any{&s.p.Terms, &s.p.Progress} {
				for path := range mutations(t, fields) {
					if encoded(t, record.Of(s.p)) == genuine {
						continue
					}
					s.overwrite(s.p)
					if s.verify(sound.Head).Whole {
						t.Errorf("in the database, %s goes unnoticed", path)
					}
				}
			}
		})
	}
}

func TestEveryRangeVerifiesAndVouchesForWhatItsEntriesWrote(t *testing.T) {
	s := newStory(t, "pin")
	start := s.now
	s.review()
	s.finish()
	answered := start.Add(10 * time.Minute)
	for _, erased := range []bool{false, true} {
		if erased {
			s.then(lifecycle.Erased{})
		}
		for cut := start.Add(2 * time.Minute); cut.Before(s.now); cut = cut.Add(time.Minute) {
			for _, selection := range []audit.Selection{{To: cut}, {From: cut}, {From: cut, To: cut.Add(3 * time.Minute)}, {ID: s.p.ID}} {
				var text bytes.Buffer
				report, err := audit.Export(t.Context(), s.archive, selection, audit.JSONL, &text, quiet)
				must(t, err)
				if !report.Whole {
					t.Errorf("%+v: %v", selection, report.Faults)
				}
			}
		}
	}

	s = newStory(t, "pin")
	s.review()
	s.finish()
	for name, test := range map[string]struct {
		selection audit.Selection
		forge     func(*record.Record)
	}{
		"claims":  {audit.Selection{To: start.Add(3 * time.Minute)}, func(r *record.Record) { r.Claims.Why = "forged" }},
		"comment": {audit.Selection{To: start.Add(3 * time.Minute)}, func(r *record.Record) { r.Decisions[0].Comment = "forged" }},
		"result":  {audit.Selection{To: answered.Add(time.Minute)}, func(r *record.Record) { r.Result = []byte("1") }},
		"attempt": {audit.Selection{From: answered}, func(r *record.Record) { r.Attempts[1].Detail = "forged" }},
		"state":   {audit.Selection{From: answered}, func(r *record.Record) { r.State = store.Failed }},
	} {
		export := s.export(test.selection)
		if report := export.verify(); !report.Whole || report.PartlyChecked != 1 {
			t.Errorf("%s: the report is %+v", name, report)
		}
		test.forge(&export.shown.Record)
		if export.verify().Whole {
			t.Errorf("a forged %s goes unnoticed", name)
		}
	}
}

func TestALaterEntryDoesNotVouchForAForgery(t *testing.T) {
	for name, forge := range map[string]func(*store.Proposal){
		"result":  func(p *store.Proposal) { p.Result = []byte("1") },
		"claims":  func(p *store.Proposal) { p.Claims.Why = "forged" },
		"note":    func(p *store.Proposal) { p.Note = "forged" },
		"comment": func(p *store.Proposal) { p.Decisions[0].Comment = "forged" },
		"name":    func(p *store.Proposal) { p.Decisions[0].Reviewer.Name = "forged" },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			s.review()
			s.finish()
			checkpoint, genuine := s.verify().Head, s.p
			s.p.Decisions = slices.Clone(s.p.Decisions)
			forge(&s.p)
			s.overwrite(s.p)
			s.then(lifecycle.Marked{Decision: s.decision(store.Marking, "bob", "finance")})
			if s.verify(checkpoint).Whole {
				t.Error("the gate's next entry vouches for it")
			}
			genuine.Decisions = append(genuine.Decisions, s.p.Decisions[len(genuine.Decisions)])
			s.write(store.Change{Entries: []store.Entry{{Event: store.EventRefused, Proposal: s.p.ID, Hashes: record.Changes(genuine, s.p)}}})
			if report := s.verify(checkpoint); report.Whole || !strings.Contains(report.Err().Error(), "can no longer change") {
				t.Errorf("with a forged entry, the faults are %v", report.Faults)
			}
		})
	}
}

// confirms reports whether any salt that is left makes a guess at the content match a hash in an entry.
func (s *story) confirms(guess record.Record, part store.Part, export *exported) bool {
	salts := append(slices.Collect(maps.Values(export.shown.Salts)), "")
	if s.p.Erased() { // the guesser has the database too
		salts = append(salts, guess.Salts(s.p.Coverage.Salt)[part])
	}
	return slices.ContainsFunc(salts, func(salt store.PartHash) bool {
		hashes, _ := guess.Hashes(record.Salts{part: salt})
		return strings.Contains(encoded(s, export.lines), `"`+string(hashes[part])+`"`)
	})
}

func TestNothingThatErasureLeavesConfirmsAGuess(t *testing.T) {
	s := newStory(t, "pin")
	s.review()
	s.finish()
	guess, before := record.Of(s.p), s.export(audit.Selection{})
	content := slices.Sorted(maps.Keys(before.shown.Salts))
	if len(content) != 10 || !s.confirms(guess, "result", before) {
		t.Fatalf("the test cannot confirm what is still there, of %v", content)
	}
	s.then(lifecycle.Erased{})
	after := s.export(audit.Selection{})
	for _, part := range content {
		if s.confirms(guess, part, after) {
			t.Errorf("a guess at %s is confirmed", part)
		}
	}
}

func TestWhatALaterPolicyMasksCannotBeGuessedOrFeigned(t *testing.T) {
	s := newStory(t, "pin")
	s.review()
	s.finish()
	feigned := s.export(audit.Selection{})
	feigned.shown.Result = []byte(`"[secret]"`)
	delete(feigned.shown.Salts, "result")
	if feigned.verify().Whole {
		t.Error("a forged result passes as masked, with no policy to say so")
	}

	s.publish("pin", "note")
	export := s.export(audit.Selection{})
	if text := encoded(t, export.shown); strings.Contains(text, note) || strings.Contains(text, s.p.Coverage.Salt) {
		t.Errorf("the export has the secret, or the salt:\n%s", text)
	}
	for _, part := range []store.Part{"intent", "wording", "edits"} {
		if s.confirms(record.Of(s.p), part, export) {
			t.Errorf("a guess at the secret in %s is confirmed", part)
		}
	}
	if report := export.verify(); !report.Whole || report.MaskedLater != 1 {
		t.Errorf("the export gives %+v", report)
	}
	if report := s.verify(); !report.Whole || report.MaskedLater != 0 {
		t.Errorf("the database gives %+v", report)
	}
	export.shown.Claims.Why = "forged"
	if export.verify().Whole {
		t.Error("what the policy leaves unmasked is no longer checked")
	}
}

func TestARecordFromTheFirstReleaseVerifiesAndIsCounted(t *testing.T) {
	s := newStory(t, "pin")
	s.released = true
	s.review()
	s.finish()
	export := s.export(audit.Selection{})
	export.lines[0]["version"] = []byte("1")
	for _, report := range []*audit.Report{s.verify(), export.verify()} {
		if !report.Whole || report.Uncovered != 1 {
			t.Errorf("the report is %+v", report)
		}
	}
	s.released = false
	s.then(lifecycle.Erased{})
	if report := s.verify(); !report.Whole || report.Uncovered != 0 {
		t.Errorf("after its next entry, the report is %+v", report)
	}

	stripped := s.export(audit.Selection{})
	stripped.shown.Covered, stripped.shown.Salts = false, nil
	s.p.Coverage = store.Coverage{}
	s.overwrite(s.p)
	if s.verify().Whole || stripped.verify().Whole {
		t.Error("a record passes as one from before there were hashes")
	}
}

func TestStepsWithoutAnEntryLeaveTheTrailWhole(t *testing.T) {
	s := newStory(t)
	absent := lifecycle.Observed{Finding: policy.Absent}
	for _, event := range []lifecycle.Event{
		lifecycle.Admitted{},
		lifecycle.Routed{Channels: []policy.Channel{"slack:C1"}}, lifecycle.CardShown{Channel: "slack:C1", MessageID: "1"}, lifecycle.Reminded{},
		lifecycle.Decided{Decision: s.decision(store.Approval, "ann", "finance"), Completes: true}, lifecycle.Held{Held: true},
		lifecycle.Reserved{}, lifecycle.Answered{Outcome: store.Accepted},
		absent, absent, lifecycle.Refused{By: "eve"}, absent, lifecycle.GaveUp{}, lifecycle.Received{}, lifecycle.RetentionDeferred{Until: s.now},
	} {
		s.then(event)
		if err := s.verify().Err(); err != nil {
			t.Errorf("after %T: %v", event, err)
		}
	}
}

// Stored hashes must go on matching, so this fails if the masking or the encoding of a record changes.
func TestTheHashesOfARecordNeverChange(t *testing.T) {
	s := newStory(t, "pin")
	s.review()
	s.finish()
	r := record.Of(s.p)
	hashes, _ := r.Hashes(r.Salts("salt"))
	const want = "b33fc59c2a6ba74cea48cc3767e4adde63ace4a7d96cc8c03c0746bf6ef570b5"
	if got := policy.DigestOf([]byte(encoded(t, hashes))).Hex(); got != want {
		t.Errorf("the hashes come to %s: %v", got, hashes)
	}
}

func TestAStepHashesOnlyWhatItWrote(t *testing.T) {
	s := newStory(t, "pin")
	s.review()
	s.finish()
	count := map[store.Part]int{}
	for entry, err := range s.store.Audit(t.Context()) {
		must(t, err)
		for part := range entry.Hashes {
			count[part]++
		}
	}
	for _, part := range []store.Part{"terms", "intent", "wording", "claims", "edits", "decision.0", "comment.0"} {
		if count[part] != 1 {
			t.Errorf("%s is hashed %d times", part, count[part])
		}
	}
}
