package e2e

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/store/storetest"
)

func deletion(args map[string]any) string {
	all := map[string]any{"path": "a"}
	maps.Copy(all, args)
	text, _ := json.Marshal(map[string]any{"action": "files.delete", "args": all})
	return string(text)
}

// readable is all that a reviewer can read of a card, with the files' indentation taken off.
func (s shown) readable() string {
	text := s.text
	for _, content := range s.files {
		text += "\n" + strings.ReplaceAll(content, "\n    ", "\n")
	}
	return text
}

// approvable waits for the card to have its first button.
func (w *world) approvable(id string) (card shown) {
	w.Helper()
	w.eventually("the card can be approved", func() bool {
		card, _ = w.surface.card(id)
		return slices.Contains(card.buttons, "Approve and run")
	})
	return card
}

func TestLongContentCanBeReadWholeBeforeItIsApproved(t *testing.T) {
	onEachSurface(t, func(w *world) {
		statement := strings.Repeat("UPDATE t SET n = n + 1;\n", 500) + "DROP TABLE orders"
		wide := map[string]any{}
		for i := range 80 {
			wide["argument_"+strconv.Itoa(i)] = fmt.Sprintf("value %d of the eighty, which is long enough to fill a card", i)
		}
		attachment := "%PDF-1.4\n" + strings.Repeat("\x00\xff", 20_000)

		for _, args := range []map[string]any{{"sql": statement}, wide, {"copy": base64.StdEncoding.EncodeToString([]byte(attachment))}} {
			p := w.propose(deletion(args))
			card := w.approvable(p.ID)
			if _, isFile := args["copy"]; isFile {
				w.wantText("the card", card.text, "40 kB", fmt.Sprintf("%x", sha256.Sum256([]byte(attachment))))
				if card.files[p.ID+"-file-1.pdf"] != attachment {
					w.Errorf("the card has the files %q", slices.Collect(maps.Keys(card.files)))
				}
			} else {
				for _, value := range args {
					w.wantText("what can be read", card.readable(), value.(string))
				}
			}
			if _, whole := card.files["proposal-"+p.ID+".txt"]; whole != card.has("This card does not show all of") {
				w.Errorf("the card does not say what it left out: %s", card.text)
			}
			w.presses(ann, card, "Approve and run")
			if final := w.reads(p.ID, "Executed"); !maps.Equal(final.files, card.files) {
				w.Error("the finished card has other files")
			}
		}
		w.wantEffects(3)
	})
}

func TestACardCannotBeApprovedUntilItsFilesAreThere(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		lift := w.slack.Fail(slacktest.UploadFile, slacktest.Status(http.StatusServiceUnavailable))
		request := deletion(map[string]any{"sql": strings.Repeat("x", 12_000) + "DROP TABLE orders"})
		p, stale := w.propose(request), w.propose(strings.Replace(request, "orders", "users", 1))
		card := w.reads(p.ID, "does not show all of sql", "DROP TABLE orders", "once the files are attached")
		if slices.Contains(card.buttons, "Approve and run") {
			w.Fatal("it can be approved")
		}
		w.eventually("the failure shows", func() bool { return w.get(p.ID).Delivery == "failing" })
		w.isTold(ann, func() error {
			return w.surface.press(ann, card, "Reject", "approve:"+p.ID+":"+p.Digest[len("sha256:"):])
		}, "not here yet")
		if private := w.types(ann, "show "+p.ID, "in the console"); slices.Contains(private.buttons, "Approve and run") {
			w.Error("a private copy can be approved")
		}
		w.proposal(w.call(helperToken, http.MethodPost, "/v1/proposals/"+stale.ID+"/withdraw", ""), http.StatusOK)
		w.reads(stale.ID, "Withdrawn")

		lift()
		w.reads(p.ID, "are attached to this message")
		w.types(sam, "show "+p.ID, "in the console") // Sam's own channel has no card
		w.presses(ann, w.types(ann, "show "+p.ID, "in the reviewers' channel"), "Approve and run")
		w.ends(p.ID, client.Executed)
		w.wantEffects(1)
	}, onSlack)
}

func TestWhatChatCannotCarryIsRefused(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		hidden := strings.Repeat("\x7f", 900_000) // each is spelt out in twelve bytes
		w.wantProblem(w.post(deletion(map[string]any{"sql": hidden})), http.StatusRequestEntityTooLarge, "too large")
		w.wantNoProposals()
		w.ends(w.propose(strings.NewReplacer("email.send", "email.draft", "Regards", hidden).Replace(email)).ID, client.Executed) // nobody has to read this one
	})
}

var spelt = regexp.MustCompile(`⟦U\+([0-9A-F]+)⟧`)

func readBack(text string) string {
	return spelt.ReplaceAllStringFunc(text, func(escape string) string {
		r, _ := strconv.ParseInt(spelt.FindStringSubmatch(escape)[1], 16, 32)
		return string(rune(r))
	})
}

// The fakes fail the test at any message that breaks a platform's limits.
func TestAnyArgumentsCanBeRecoveredFromWhatAReviewerReads(t *testing.T) {
	t.Parallel()
	piece := rapid.OneOf(rapid.StringN(0, 12, -1), rapid.SampledFrom([]string{
		"<!channel>", "@everyone", "<@UANN>", "<@&1>", "https://evil.example", "[evil](https://evil.example)", "||evil||",
		"`", "```", "*", "_", "\\", "&lt;", "\n", "\n# evil\n", "\n    ", " ", "\u202e", "⟦U+0041⟧", "»", "🙂", "請", ":smile:",
	}))
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(strings.Join(rapid.SliceOfN(piece, 0, 6).Draw(t, "pieces"), ""), rapid.SampledFrom([]int{1, 1, 1, 1, 5, 60, 400}).Draw(t, "times"))
	})
	for _, name := range []string{"Slack over HTTP", "Discord over HTTP", "the console"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, storetest.SQLite(t), append(slices.Clone(surfaces[name]), withSettings(helperToken, helperToken+", rate: 100000"))...)
			w.start()
			rapid.Check(t, func(rt *rapid.T) {
				values := rapid.SliceOfN(text, 0, rapid.SampledFrom([]int{3, 3, 90}).Draw(rt, "width")).Draw(rt, "values")
				args := map[string]any{}
				for i, value := range values {
					key := strconv.Itoa(i) + piece.Draw(rt, "key")
					args[key] = rapid.SampledFrom([]any{value, []any{value, 7}, map[string]any{key: []any{value}}}).Draw(rt, "nesting")
				}
				if len(deletion(args)) > 500_000 {
					rt.Skip("past max_body")
				}
				p := w.propose(deletion(args), "Idempotency-Key", rand.Text())
				card := w.approvable(p.ID)
				everything := readBack(card.readable())
				for _, value := range values {
					if !strings.Contains(everything, value) {
						rt.Fatalf("%q cannot be read in:\n%s", value, everything)
					}
				}
				if len(card.escapes) > 0 {
					rt.Fatalf("%q escapes from the card", card.escapes)
				}
				w.proposal(w.call(helperToken, http.MethodPost, "/v1/proposals/"+p.ID+"/withdraw", ""), http.StatusOK)
				w.eventually("the card says so", func() bool { card, _ = w.surface.card(p.ID); return card.has("Withdrawn") })
			})
		})
	}
}

func TestEvidenceShowsWhereEachLinkReallyLeads(t *testing.T) {
	onEachSurface(t, func(w *world) {
		_, card := w.shows(with(email, `"evidence": [
			{"title": "at bank.example", "url": "https://bank.example@evil.example/x"}, {"title": "b", "url": "https://pаypal.example"}, {"title": "c", "url": "javascript:x"}]`))
		w.wantText("the card", card.text, "Evidence at evil.example: ", "Evidence at xn--pypal-4ve.example: ", "Evidence that is not a web link")
	})
}
