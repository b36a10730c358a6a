package policy_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
)

func TestVerifyGetsTheTrueResult(t *testing.T) {
	const search = "/changes?key=0123456789"
	for name, c := range map[string]struct{ reply, want string }{
		"a secret beside the id":      {`{"pin":"open-sesame","id":"a"}`, "/changes/a"},
		"a secret in the id":          {`{"id":"[secret]-open-sesame"}`, "/changes/%5Bsecret%5D-open-sesame"},
		"the target's own [secret]":   {`{"id":"[secret]"}`, "/changes/%5Bsecret%5D"},
		"a credential beside the id":  {`{"self":"/?code=the-credential","the-credential":1,"id":"a"}`, "/changes/a"},
		"a credential in the id":      {`{"id":"the-credential"}`, search},
		"an encoded secret in the id": {`{"id":"b3Blbi1zZXNhbWU"}`, search},
	} {
		d := planChange(t, "", planVerify)
		result := d.Wording.Secrets.Keep(d.Intent.Args, jsontext.Value(c.reply), policy.NewScrubber("the-credential"))
		if stored := jsonOf(t, result.Masks) + string(result.JSON); strings.Contains(stored, "sesame") || strings.Contains(stored, "credential") {
			t.Errorf("%s: %s is stored", name, stored)
		}
		if probe, possible := d.Probe(result, false); !possible || probe.Path != c.want {
			t.Errorf("%s: got path %q (possible: %t), want %q", name, probe.Path, possible, c.want)
		}
	}
}

func TestAMaskWithoutARecordIsNeverTakenForAValue(t *testing.T) {
	probe, _ := planChange(t, "", planVerify).Probe(policy.Result{JSON: jsontext.Value(`{"id":"re_[secret]"}`)}, false)
	if !strings.HasPrefix(probe.Path, "/changes?key=") {
		t.Errorf("got path %q, want the search", probe.Path)
	}
	d := planChange(t, `{"customer":{"plan":"[secret]"}}`, customerFacts, planUndo)
	if _, args, err := d.Undo(policy.Result{JSON: jsontext.Value(`{"plan":"gold"}`)}, jsontext.Value(`{"customer":{"plan":"gold"}}`)); err == nil {
		t.Errorf("it would restore %s", args)
	}
}

func TestUndoRestoresAnyTextButASecret(t *testing.T) {
	for plan, want := range map[string]string{"[secret]": `{"id":"c/1","plan":"[secret]"}`, "open-sesame": ""} {
		d := planChange(t, `{"customer":{"plan":"`+plan+`"}}`, customerFacts, planUndo)
		_, args, err := d.Undo(keptReply(`{"plan":"gold"}`), jsontext.Value(`{"customer":{"plan":"gold"}}`))
		if string(args) != want || (err == nil) != (want != "") {
			t.Errorf("from %s: got %s and error %v, want %s", plan, args, err, want)
		}
	}
}

func TestOnlyAKeptFactThatEchoesACredentialIsRefused(t *testing.T) {
	for body, refused := range map[string]bool{
		`{"plan":["with the-credential"]}`:         true,
		`{"plan":"basic","self":"the-credential"}`: false,
		`{"plan":"[secret]"}`:                      false,
	} {
		reply := replyOf(200, body)
		reply.Credentials = policy.NewScrubber("the-credential")
		if facts, err := factsFrom(t, planChange(t, "", customerFacts), reply); (err != nil) != refused {
			t.Errorf("%s: got %s and error %v", body, facts, err)
		}
	}
}

func TestASummaryMasksAFactThatEchoesASecret(t *testing.T) {
	d := planChange(t, `{"customer":{"plan":"open-sesame"}}`, customerFacts, "summary: From {{ facts.customer.plan }}")
	if d.Wording.Summary != "From [secret]" {
		t.Errorf("got %q", d.Wording.Summary)
	}
}

func TestAPathIsShownWithoutWhatATemplateMadeOfASecret(t *testing.T) {
	const execute = `execute: {executor: shop, method: PUT, path: "/u/{{ args.id }}-{{ args.pin.reverse() }}"}`
	text := replaced(t, withAction("prepare", "properties: {id: {type: string}, pin: {type: string}}", "secret: [pin]"),
		"execute: {executor: shop}", execute)
	d := draft(t, parse(t, text), request(`{"id":"ann","pin":"4821"}`))
	if sent, shown := d.Intent.Call.Path, d.Wording.ShownPath(d.Intent); sent != "/u/ann-1284" || shown != "/u/ann-[secret]" {
		t.Errorf("%s is shown as %s", sent, shown)
	}
}

func TestAfterALostReplyTheOldStateIsNoContradiction(t *testing.T) {
	const verify = `verify: {path: /customers, matches: response.body.plan == args.plan}`
	for lost, want := range map[bool]policy.Finding{true: policy.Absent, false: policy.Contradictory} {
		probe, _ := planChange(t, "", verify).Probe(policy.Result{}, lost)
		if got := probe.Judge(replyOf(200, `{"plan":"basic"}`)); got != want {
			t.Errorf("lost is %t: got %s, want %s", lost, got, want)
		}
	}
}

func TestANameWithoutAValueFailsToLoad(t *testing.T) {
	const noResponse, noCurrent = "`response` has no value here", "`current` has no value here"
	returning := func(source, cause string) slip {
		return slip{soundExecute, "execute: {executor: shop, returns: " + source + "}\n    " + soundFacts, 26, cause}
	}
	verify, undo := spoiling(t, soundVerify, soundFacts), spoiling(t, soundUndo, soundFacts)
	checkSlips(t, []slip{
		returning("response.status", noResponse),
		returning("current.order.total", noCurrent),
		verify("response.body.done", "current.order.total == 0", noCurrent),
		verify("/refunds/1", `"/refunds/{{ current.order.total }}"`, noCurrent),
		verify(`"true"`, "current.order.total == 0", noCurrent),
		undo("args.amount", "response.status", noResponse),
		undo("== 0", "== response.status", noResponse),
	})
}
