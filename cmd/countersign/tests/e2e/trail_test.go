package e2e

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/audit"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

const trailLookup = `{"action": "orders.lookup", "args": {"order": "A-1"}}`

func trailQuiet(int64) {}

func (w *world) trailArchive() *store.Archive {
	w.Helper()
	archive, err := store.OpenArchive(w.Context(), string(w.db), storetest.Key)
	w.must(err)
	w.Cleanup(func() { _ = archive.Close() })
	return archive
}

func (w *world) trailVerify(checkpoints ...store.Checkpoint) *audit.Report {
	w.Helper()
	report, err := audit.Verify(w.Context(), w.trailArchive(), checkpoints, trailQuiet)
	w.must(err)
	return report
}

func (w *world) trailExport(selection audit.Selection, format audit.Format) string {
	w.Helper()
	var out bytes.Buffer
	_, err := audit.Export(w.Context(), w.trailArchive(), selection, format, &out, trailQuiet)
	w.must(err)
	return out.String()
}

func (w *world) trailVerifyFile(export string, checkpoints ...store.Checkpoint) *audit.Report {
	w.Helper()
	report, err := audit.VerifyExport(w.Context(), strings.NewReader(export), checkpoints, trailQuiet)
	w.must(err)
	return report
}

func (w *world) trailWant(what string, report *audit.Report, whole bool, parts ...string) {
	w.Helper()
	var text strings.Builder
	w.must(report.WriteText(&text))
	if report.Whole != whole || (report.Err() == nil) != whole {
		w.Errorf("%s: whole is %t:\n%s", what, report.Whole, &text)
	}
	w.wantText(what, text.String(), parts...)
}

// trailHistory leaves: 1 the policy, 2 proposed, 3 approved, 4 reserved, 5 answered, and then an override and a denial.
func (w *world) trailHistory() (id string) {
	p, card := w.ask(support, email)
	w.approve(ann, card)
	w.ends(p.ID, client.Executed)
	dropped := w.propose(drop)
	w.override(commander, dropped.ID)
	w.ends(dropped.ID, client.Executed)
	w.command(sam, "close "+dropped.ID+" fine")
	w.propose(`{"action": "no.such", "args": {}}`)
	return p.ID
}

// trailRewrite changes Ann's approval to Bob's as someone with the database would: record, chain and head.
// It drops the hashes of the records too.
func (w *world) trailRewrite() {
	var links []store.Link
	w.must(w.trailArchive().Snapshot(w.Context(), func(s store.Snapshot) (err error) {
		links, _, err = s.Links(0)
		return err
	}))
	statements, hash := `UPDATE proposals SET progress = replace(replace(progress, '"ann"', '"bob"'), '"coverage"', '"gone"');`, ""
	for _, link := range links {
		entry := strings.NewReplacer(`"ann"`, `"bob"`, `"hashes"`, `"gone"`).Replace(link.Entry)
		hash = policy.DigestOf([]byte(hash + entry)).Hex()
		statements += fmt.Sprintf("UPDATE audit_entries SET entry = '%s', hash = '%s' WHERE seq = %d;", entry, hash, link.Seq)
	}
	w.db.Exec(w, statements+fmt.Sprintf("UPDATE head SET hash = '%s'", hash))
}

var trailPosted = regexp.MustCompile(`--checkpoint (\d+:[0-9a-f]{64})`)

func (w *world) trailAwaitCheckpoint() (posted store.Checkpoint) {
	w.Helper()
	w.clock.Advance(24 * time.Hour)
	w.inTime("a checkpoint is posted", func() bool { return w.count(security, "Audit checkpoint") > 0 })
	w.must(posted.UnmarshalText([]byte(trailPosted.FindStringSubmatch(w.slack.Transcript())[1])))
	return posted
}

func TestVerifyNamesWhatWasChangedInTheDatabase(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		id := w.trailHistory()
		w.stopAll()
		sound := w.trailVerify()
		w.trailWant("the untouched trail", sound, true, "3 proposals and 1 policy", "Head: "+sound.Head.String())

		var save, restore string
		for _, table := range []string{"audit_entries", "head", "proposals", "revisions"} {
			save += fmt.Sprintf("CREATE TABLE saved_%s AS SELECT * FROM %[1]s;", table)
			restore += fmt.Sprintf("DELETE FROM %s; INSERT INTO %[1]s SELECT * FROM saved_%[1]s;", table)
		}
		w.db.Exec(w, save)
		record := func(change string) string { return "UPDATE proposals SET " + change + " WHERE id = '" + id + "'" }
		erased := func(year string) string {
			return record(`intent = '', progress = replace(progress, '"changed_at"', '"retention":{"erased_at":"` + year + `-01-01T00:00:00Z"},"changed_at"')`)
		}
		last := sound.Last
		for _, test := range []struct{ name, tampering, want string }{
			{"edited", `UPDATE audit_entries SET entry = replace(entry, 'ann', 'bob') WHERE seq = 3`, "entry 3 was altered"},
			{"garbled", `UPDATE audit_entries SET entry = 'x' WHERE seq = 3`, "entry 3 was altered"},
			{"removed", `DELETE FROM audit_entries WHERE seq = 3`, "entry 3 is missing"},
			{"reordered", `UPDATE audit_entries SET seq = seq + 100 WHERE seq IN (3, 4); UPDATE audit_entries SET seq = 107 - seq WHERE seq > 100`, "entry 3 was altered"},
			{"tail cut", fmt.Sprintf(`DELETE FROM audit_entries WHERE seq = %d`, last), fmt.Sprintf("entry %d is missing", last)},
			{"head set back", `UPDATE head SET seq = 4`, "entry 5 lies beyond"},
			{"intent", record(`intent = replace(intent, 'dana', 'eve')`), "entry 2 has a digest that the intent of proposal " + id},
			{"state", record(`state = 'rejected'`), "rejected in its record and executed in the chain"},
			{"state set back", record(`state = 'pending', progress = '{}'`), "entry 3 (approved by ann) is not in the record"},
			{"approver", record(`progress = replace(progress, '"ann"', '"bob"')`), "entry 3 (approved by ann) is not in the record"},
			{"authority", record(`progress = replace(progress, '["support"]', '["finance"]')`), "(approve by ann) that the chain lacks"},
			{"role", record(`progress = replace(progress, '"role":"support"', '"role":"finance"')`), "(approve by ann) that the chain lacks"},
			{"tier", record(`terms = replace(terms, '"communicate"', '"observe"')`), "entry 2 has a tier, owner, seats or grounds"},
			{"seats", record(`terms = replace(terms, '"seats":["support"]', '"seats":[]')`), "entry 2 has a tier, owner, seats or grounds"},
			{"record damaged", record(`progress = 'x'`), id + ", whose record is missing or damaged"},
			{"erased long ago", erased("2001"), id + " is erased, and no entry records that"},
			{"erased lately", erased("2201"), id + " is erased, and no entry records that"},
			{"policy", `UPDATE revisions SET source = 'agents: {}
actions: {}'`, "entry 1 published policy 1, whose source"},
		} {
			w.db.Exec(w, test.tampering)
			w.trailWant(test.name, w.trailVerify(), false, test.want)
			if test.name != "policy" {
				w.trailWant(test.name+", then exported", w.trailVerifyFile(w.trailExport(audit.Selection{}, audit.JSONL)), false, test.want)
			}
			w.db.Exec(w, restore)
		}

		w.db.Exec(w, `INSERT INTO revisions SELECT 2, declared, source, published_at FROM revisions;`+record(`id = 'forged'`)+
			`; INSERT INTO proposals SELECT * FROM saved_proposals WHERE id = '`+id+`'`)
		w.trailWant("slipped in", w.trailVerify(), false, "1 of the stored proposals", "1 of the stored policies")
	})
}

func TestAPostedCheckpointCatchesARewrittenOrShortenedTrail(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.trailHistory()
		posted := w.trailAwaitCheckpoint()
		w.trailWant("the untouched trail", w.trailVerify(posted), true, fmt.Sprintf("checkpoint at entry %d holds", posted.Seq))
		w.stopAll()
		caught := func(what, want string) {
			export := w.trailExport(audit.Selection{}, audit.JSONL)
			w.trailWant(what, w.trailVerify(), true, "Without --checkpoint")
			w.trailWant(what, w.trailVerify(posted), false, want)
			w.trailWant(what+", exported", w.trailVerifyFile(export), true)
			w.trailWant(what+", exported", w.trailVerifyFile(export, posted), false, want)
		}
		w.trailRewrite()
		caught("rewritten", fmt.Sprintf("entry %d does not match the checkpoint", posted.Seq))
		w.db.Exec(w, `DELETE FROM audit_entries WHERE seq > 5; DELETE FROM proposals WHERE seq > 5;
			UPDATE head SET seq = 5, hash = (SELECT hash FROM audit_entries WHERE seq = 5)`)
		caught("cut", "entry 6 is missing")
	})
}

func TestACheckpointIsPostedOnceADayAndOnlyAfterGrowth(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		if w.db.IsPostgres() {
			w.start()
		}
		// The expiry of a proposal shows that the sweeps have run.
		sweep := func(after time.Duration) {
			w.propose(deploy)
			expired := len(w.audited(store.EventExpired))
			w.clock.Advance(after)
			w.inTime("a sweep has run", func() bool { return len(w.audited(store.EventExpired)) > expired })
		}
		sweep(23 * time.Hour)
		w.wantAudited(store.EventCheckpoint, 0)
		posted := w.trailAwaitCheckpoint()
		for range 3 {
			w.restart()
			w.clock.Advance(25 * time.Hour)
			w.trailVerify()
		}
		if entry := w.audited(store.EventCheckpoint); len(entry) != 1 || entry[0].Codes[0] != posted.String() || w.count(security, "Audit checkpoint") != 1 {
			w.Fatalf("the checkpoints are %+v", entry)
		}
		w.wantText("the log", w.log.String(), "checkpoint="+posted.String())
		if w.count(security, "Alert") > 0 {
			w.Error("a checkpoint looks like an alert")
		}
		w.propose(`{"action": "no.such", "args": {}}`)
		w.inTime("growth brings another", func() bool { return w.count(security, "Audit checkpoint") == 2 })
		sweep(2 * time.Hour)
		w.wantAudited(store.EventCheckpoint, 2)
	})
}

func TestVerifyNamesWhatWasChangedInAnExport(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.trailHistory()
		export := w.trailExport(audit.Selection{}, audit.JSONL)
		w.trailWant("the export", w.trailVerifyFile(export, w.trailVerify().Head), true, "holds")
		w.trailWant("with Windows line ends", w.trailVerifyFile(strings.ReplaceAll(export, "\n", "\r\n")), true)

		lines := slices.Collect(strings.Lines(export)) // lines[n] is entry n
		join := func(parts ...[]string) string { return strings.Join(slices.Concat(parts...), "") }
		for _, test := range []struct{ name, export, want string }{
			{"edited", w.replace(export, `"by":"ann"`, `"by":"bob"`), "entry 3 was altered"},
			{"removed", join(lines[:3], lines[4:]), "entry 3 is missing"},
			{"start removed", join(lines[:1], lines[2:]), "entry 1 is missing"},
			{"reordered", join(lines[:3], lines[4:5], lines[3:4], lines[5:]), "entry 3 is out of order"},
			{"tail cut", join(lines[:6]), "entry 6 or the closing line is missing"},
			{"cut within a line", join(lines[:6]) + lines[6][:40], "entry 6 cannot be read"},
			{"tail cut, end kept", join(lines[:6], lines[len(lines)-1:]), "entry 6 is missing"},
			{"added to", export + lines[3], "not as it was written"},
			{"intent", w.replace(export, `"subject":"Your order"`, `"subject":"Hello"`), "entry 2 has a digest"},
			{"passed off as masked", w.replace(export, `"intent":{`, `"unverifiable":"secrets_masked","intent":{`), "entry 2 has a record that claims masked secrets"},
			{"policy", w.replace(export, "members: [fay]", "members: [out]"), "entry 1 published policy 1"},
			{"wording", w.replace(export, `"summary":"Send`, `"summary":"Draft`), "not as it was written"},
		} {
			w.trailWant(test.name, w.trailVerifyFile(test.export), false, test.want)
		}
	})
}

func TestOneProposalsExportTellsItsWholeStory(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		old, card := w.ask(support, with(refund(400), `"why": "It arrived broken"`))
		other := w.ends(w.propose(trailLookup).ID, client.Executed)
		w.must(w.slack.Press(ann, card, "Edit").Err)
		w.slack.Submit(w.slack.WaitModal(ann), map[string]string{"arg_0": "60000"})
		next := w.get(w.wantState(old.ID, client.Superseded).SupersededBy)
		w.decide(bob, w.card(support, next.ID, "changed by Ann"), "Approve and refund", "checked", "Saw the photo")
		w.decide(fay, w.card(finance, next.ID), "Approve and refund", "checked", "")
		done := w.ends(next.ID, client.Executed)

		for _, id := range []string{old.ID, next.ID} {
			export := w.trailExport(audit.Selection{ID: policy.ID(id)}, audit.JSONL)
			w.wantText("the export", export, `"args":{"amount":400,`, "It arrived broken", "Refund $4.00", "Refund $600.00", `"before":400,"after":60000`,
				`"who":"bob","name":"Bob","groups":["support"]`, `"digest":"`+next.Digest, "Saw the photo", `"result":`+string(done.Result), "members: [ann, bob, cat]")
			if strings.Contains(export, other.ID) {
				w.Errorf("it has another proposal:\n%s", export)
			}
			w.trailWant("the export", w.trailVerifyFile(export), true, "2 proposals", "partial export, of proposal "+id)
		}
	})
}

func TestAPartialExportVerifiesFromItsFirstLink(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, email)
		w.clock.Advance(time.Second)
		from := w.clock.Now().Truncate(time.Millisecond)
		w.approve(ann, card)
		w.ends(p.ID, client.Executed)
		middle := w.trailVerify().Head
		w.clock.Advance(time.Second)
		to := w.clock.Now().Truncate(time.Millisecond)
		w.ends(w.propose(trailLookup).ID, client.Executed)

		export := w.trailExport(audit.Selection{From: from, To: to}, audit.JSONL)
		w.wantText("the export", export, "It has shipped", "members: [ann, bob, cat]")
		w.trailWant("the middle", w.trailVerifyFile(export, middle), true, "partial export", "entry 3, to entry 5", "holds")
		w.trailWant("a later checkpoint", w.trailVerifyFile(export, w.trailVerify().Head), false, "outside this partial export")
		w.trailWant("edited", w.trailVerifyFile(w.replace(export, `"by":"ann"`, `"by":"bob"`)), false, "entry 3 was altered")
		w.trailWant("the start", w.trailVerifyFile(w.trailExport(audit.Selection{To: from}, audit.JSONL)), true, "entry 1, to entry 2")
		w.trailWant("the end", w.trailVerifyFile(w.trailExport(audit.Selection{From: to}, audit.JSONL)), true, "entry 6, to entry 8")
		w.trailWant("nothing", w.trailVerifyFile(w.trailExport(audit.Selection{From: to.Add(time.Hour)}, audit.JSONL)), true, "0 entries")
	})
}

// trailPlainAPI adds an executor that echoes the body that it is sent.
func trailPlainAPI(w *world) {
	api := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) { _, _ = io.Copy(out, r.Body) }))
	w.Cleanup(api.Close)
	withSettings("executors:", fmt.Sprintf("executors:\n  plain: {url: %q, headers: {X-Key: key-of-the-api}}", api.URL))(w)
}

func TestAnExportMasksSecretsAndSaysSo(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, `{"action": "db.rotate", "why": "to canary-1", "args": {"user": "canary-2", "password": "canary-1"}}`)
		w.decide(ann, card, "Approve and run", "checked", "canary-1 is weak, canary-2")
		w.decide(bob, card, "Approve and run", "checked", "")
		w.ends(p.ID, client.Executed)
		w.propose(`{"action": "db.rotate", "args": {}}`)
		w.restart(withPolicy("secret: [password,", "secret: [user, password,"))

		stored, err := w.records().Proposal(w.Context(), policy.ID(p.ID))
		w.must(err)
		intent, err := stored.Thaw()
		w.must(err)
		w.wantText("the stored call", intent.Call.Body, "canary-1")
		for _, format := range []audit.Format{audit.JSONL, audit.CSV} {
			export := w.trailExport(audit.Selection{}, format)
			if strings.Contains(export, "canary") || strings.Contains(export, intent.Salt) {
				w.Errorf("the export has a secret, or the salt that guards it:\n%s", export)
			}
			w.wantText("the export", export, "secrets_masked", "[secret] is weak", "/users/[secret]")
		}
		w.trailWant("the export", w.trailVerifyFile(w.trailExport(audit.Selection{}, audit.JSONL)), true, "secrets are masked: 1.")
		if report := w.trailVerify(); !report.Whole || report.Masked != 0 {
			w.Errorf("the database gives %+v", report)
		}
	}, trailPlainAPI, withPolicy("resource: db/main\n    execute: {executor: target}", `resource: db/main
    execute: {executor: plain, method: PUT, path: "/users/{{ has(args.user) ? args.user : 'all' }}", json: args}`), withPolicy("db.rotate:\n    tier: change", "db.rotate:\n    tier: commit"))
}

func TestATrailStaysWholeThroughRetention(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.trailHistory()
		w.clock.Advance(49 * time.Hour)
		w.inTime("all are erased", func() bool { return len(w.audited(store.EventErased)) == 3 })
		for _, when := range []string{"at once", "much later"} {
			w.trailWant(when, w.trailVerify(), true, "the content was erased: 3.")
			w.trailWant(when, w.trailVerifyFile(w.trailExport(audit.Selection{}, audit.JSONL)), true, "the content was erased: 3.")
			w.clock.Advance(3 * time.Hour)
			w.ends(w.propose(trailLookup).ID, client.Executed)
		}
	}, withSettings("agents:", "retention: 48h\nagents:"))
}

func TestNoCellOfAnExportIsAFormula(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		hostile := []string{"=1+1", "+1+1", "-1+1", "@SUM(1)", "\t=1+1", " =1+1", "\r\n=1+1", "＝1+1", "a;=1+1", "\x1b[2J\u009b\u202e"}
		for _, text := range hostile {
			quoted, err := json.Marshal(text)
			w.must(err)
			w.propose(fmt.Sprintf(`{"action": "files.delete", "args": {"path": "a", "note": %s}}`, quoted))
			w.post(fmt.Sprintf(`{"action": %s, "args": {}}`, quoted))
		}
		export := w.trailExport(audit.Selection{}, audit.CSV)
		rows, err := csv.NewReader(strings.NewReader(export)).ReadAll()
		w.must(err)
		cells := slices.Concat(rows...)
		formula := regexp.MustCompile(`(^|;)\s*[-=+@＝]`)
		if i := slices.IndexFunc(cells, formula.MatchString); i >= 0 {
			w.Errorf("a spreadsheet may run %q", cells[i])
		}
		for _, want := range []string{"'=1+1", "'@SUM(1)", "a;'=1+1", "⟦U+001B⟧[2J⟦U+009B⟧⟦U+202E⟧", "end_of_export"} {
			if !slices.Contains(cells, want) {
				w.Errorf("no cell is %q", want)
			}
		}
		lines := w.trailExport(audit.Selection{}, audit.JSONL)
		if strings.ContainsAny(export+lines, "\x1b\u009b\u202e\t\r") {
			w.Error("a hidden character is written as it is")
		}
		w.trailWant("the export", w.trailVerifyFile(lines), true)
	}, withPolicy("summary: Delete {{ args.path }}", `summary: "{{ args.note }}"`))
}
