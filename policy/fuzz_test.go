package policy_test

import (
	"bytes"
	stdjson "encoding/json"
	"math/big"
	"mime"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/countersign-bot/countersign/policy"
)

var awkwardTexts = []string{"A-1", "", "..", "../a?b#c", "a&b=c;d", "%2e%2e", `a"; admin="1`, `a\`, "a\r\nb: c", "{{ id }}", "}}", "a[0]", "é\u202e\x00"}

func jsonOf(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Skip("JSON cannot carry what is not UTF-8")
	}
	return string(text)
}

func FuzzATemplateKeepsItsTextAndNeverRunsAValue(f *testing.F) {
	for _, text := range awkwardTexts {
		f.Add("Send ", text, " } now }}", text)
	}
	f.Fuzz(func(t *testing.T, before, literal, after, argument string) {
		fixed := "<" + before + "|" + after + ">"
		if strings.Contains(fixed, "{{") || strings.Count(literal, "}") > 15 || !utf8.ValidString(fixed+"|"+literal) || len(fixed+literal+argument) > 150 {
			t.Skip()
		}
		template := "<" + before + "|{{ " + strconv.QuoteToASCII(literal) + " }}{{ args.text }}|" + after + ">"
		p := parse(t, withAction("prepare", callArguments, "summary: "+strconv.QuoteToASCII(template)))
		got := draft(t, p, request(jsonOf(t, map[string]string{"text": argument}))).Wording.Summary
		if want := "<" + before + "|" + literal + argument + "|" + after + ">"; got != want {
			t.Errorf("%q gives %q, want %q", template, got, want)
		}
	})
}

// renderedCall returns the call for the arguments, and skips those that are refused, if that is for a reason.
func renderedCall(t *testing.T, p *policy.Policy, args any, refusable bool) policy.HTTP {
	t.Helper()
	text := jsonOf(t, args)
	if refusal := refusalOf(t, p, text); refusal != "" && refusable {
		t.Skip(refusal)
	}
	return callOf(t, p, text)
}

func FuzzAnArgumentStaysOneSegmentAndOneParameter(f *testing.F) {
	for _, text := range awkwardTexts {
		f.Add(text)
	}
	p := executing(f, `method: GET, path: "/orders/{{ args.text }}/notes?q={{ args.text }}&limit=1"`)
	base := &url.URL{Scheme: "https", Host: "shop.example"}
	f.Fuzz(func(t *testing.T, text string) {
		path := renderedCall(t, p, map[string]string{"text": text}, slices.Contains([]string{"", ".", ".."}, text)).Path
		target, err := base.Parse(path) // which resolves dot segments, as a server would
		if err != nil {
			t.Fatal(err)
		}
		var segments []string
		for escaped := range strings.SplitSeq(target.EscapedPath(), "/") {
			segment, _ := url.PathUnescape(escaped)
			segments = append(segments, segment)
		}
		if target.Host != base.Host || target.Fragment != "" || !slices.Equal(segments, []string{"", "orders", text, "notes"}) ||
			!cmp.Equal(target.Query(), url.Values{"q": {text}, "limit": {"1"}}) {
			t.Errorf("%q gives %s", text, path)
		}
	})
}

func FuzzAnArgumentStaysInsideItsHeadersQuotes(f *testing.F) {
	for _, text := range awkwardTexts {
		f.Add(text)
	}
	p := executing(f, `method: GET, headers: {Content-Disposition: 'attachment; filename="{{ args.text }}"; size=1'}`)
	f.Fuzz(func(t *testing.T, text string) {
		header := renderedCall(t, p, map[string]string{"text": text}, strings.ContainsFunc(text, unicode.IsControl)).Headers["Content-Disposition"]
		_, parameters, err := mime.ParseMediaType(header)
		if err != nil || strings.ContainsAny(header, "\r\n\x00") || !cmp.Equal(parameters, map[string]string{"filename": text, "size": "1"}) {
			t.Errorf("%q gives %q, read as %q, %v", text, header, parameters, err)
		}
	})
}

func FuzzAnArgumentStaysInItsFieldOfAForm(f *testing.F) {
	for _, text := range awkwardTexts {
		f.Add(text, text)
	}
	p := executing(f, `form: {text: args.text, meta: args.meta, tags: args.tags, fixed: "'yes'"}`)
	f.Fuzz(func(t *testing.T, name, text string) {
		args := map[string]any{"text": text, "meta": map[string]string{name: text}, "tags": []string{text, name}}
		body := renderedCall(t, p, args, name == "" || strings.ContainsAny(name, "[]")).Body
		got, err := url.ParseQuery(body)
		want := url.Values{"text": {text}, "meta[" + name + "]": {text}, "tags[0]": {text}, "tags[1]": {name}, "fixed": {"yes"}}
		if err != nil || strings.ContainsAny(name, "[]") || !cmp.Equal(got, want) {
			t.Errorf("%q and %q give %s", name, text, body)
		}
	})
}

// sameJSON compares by another parser than the gate's, and numbers by their exact values.
func sameJSON(t *testing.T, one, other []byte) bool {
	t.Helper()
	read := func(text []byte) (tree any) {
		decoder := stdjson.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&tree); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		return tree
	}
	exact := func(n stdjson.Number) string {
		if mantissa, _, _ := strings.Cut(strings.ToLower(n.String()), "e"); !strings.ContainsAny(mantissa, "123456789") {
			return "0" // whatever its exponent
		}
		value, _ := new(big.Rat).SetString(n.String())
		return value.RatString()
	}
	return cmp.Equal(read(one), read(other), cmp.Transformer("exact", exact))
}

func FuzzCanonicalArgumentsMeanWhatWasSent(f *testing.F) {
	for _, seed := range []string{`{}`, `{"b":1.0,"a":[1e2,-0,0e999]}`, `{"n":9007199254740993}`, `{"n":1e21,"m":0.1e-6}`, `{"n":0.10000000000000001}`,
		`{"\u00e9":"\ud83d\ude00\/", "e\u0301" : null}`, `{"a":1,"\u0061":2}`, `{"a":"\ud800"}`, `{} {}`} {
		f.Add([]byte(seed))
	}
	p := parse(f, withAction("prepare", "additionalProperties: true"))
	f.Fuzz(func(t *testing.T, sent []byte) {
		d, err := p.Draft(t.Context(), request(string(sent)))
		if complaint(t, err) != "" {
			return
		}
		kept := d.Intent.Args
		if !stdjson.Valid(sent) || !sameJSON(t, sent, kept) {
			t.Fatalf("%s is kept as %s", sent, kept)
		}
		var spaced bytes.Buffer
		if err := stdjson.Indent(&spaced, kept, "", "\t"); err != nil {
			t.Fatal(err)
		}
		if !policy.SameArgs(kept, sent) || !policy.SameArgs(kept, spaced.Bytes()) {
			t.Errorf("%s, kept as %s, could not be claimed", sent, kept)
		}
	})
}

func FuzzASecretLeavesNoTraceInMaskedArgumentsOrAnEcho(f *testing.F) {
	for _, text := range awkwardTexts {
		f.Add("pin", text, "Your pin is ")
	}
	f.Add("a.b", "Bearer token", `\`)
	f.Add("Straße", "1234", "12")
	f.Fuzz(func(t *testing.T, name, secret, prose string) {
		secrets := policy.Secrets{"cards." + name}
		holding := func(value string) []byte {
			return []byte(jsonOf(t, map[string]any{"Cards": []any{map[string]string{name: value}}, "note": prose}))
		}
		args := holding(secret)
		if masked := secrets.Mask(args); !sameJSON(t, masked, holding(policy.Mask)) {
			t.Errorf("%s is masked as %s", args, masked)
		}

		scrubber := secrets.Scrubber(args)
		if len(secret) < 3 { // masked only as a whole value
			if got := scrubber.Text(secret); secret != "" && got != policy.Mask {
				t.Errorf("%q is masked as %q", secret, got)
			}
			return
		}
		if len(secret) < 8 { // masked only as a whole word
			prose = " " + prose + " "
		}
		var echoed []string
		if err := json.Unmarshal(scrubber.JSON([]byte(jsonOf(t, []string{prose + secret + prose}))), &echoed); err != nil {
			t.Fatal(err)
		}
		for _, spelling := range []string{secret, url.QueryEscape(secret), url.PathEscape(secret)} {
			for _, echo := range append(echoed, scrubber.Text(prose+spelling+prose)) {
				for rest := range strings.SplitSeq(echo, policy.Mask) {
					if secret != "" && strings.Contains(rest, spelling) {
						t.Errorf("%q is still in %q", spelling, echo)
					}
				}
			}
		}
	})
}
