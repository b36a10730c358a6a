package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/policy"
)

const unknown = " is not allowed by the action's schema"

func TestObjectsAreClosedAtEveryDepth(t *testing.T) {
	const (
		point = "$defs: {point: {type: object, properties: {x: {type: integer}, y: {type: integer}, tag: {type: object}}}}, "
		ref   = "{$ref: '#/$defs/point'}"
	)
	for _, test := range []struct{ name, keywords, args, want string }{
		{"top", "", `{"z":1}`, "args.z" + unknown},
		{"nested", "properties: {a: {properties: {b: {type: object}}}}", `{"a":{"b":{"z":1}}}`, "args.a.b.z" + unknown},
		{"nullable", "properties: {a: {type: [object, 'null']}}", `{"a":{"z":1}}`, "args.a.z" + unknown},
		{"in a list", "properties: {a: {items: {type: object}}}", `{"a":[{},{"z":1}]}`, "args.a[1].z" + unknown},
		{"in a tuple", "properties: {a: {prefixItems: [{type: object}]}}", `{"a":[{"z":1}]}`, "args.a[0].z" + unknown},
		{"in a map", "additionalProperties: {type: object}", `{"a":{"z":1}}`, "args.a.z" + unknown},
		{"$ref", point + "properties: {a: " + ref + "}", `{"a":{"x":1,"z":1}}`, "args.a.z" + unknown},
		{"below $ref", point + "properties: {a: " + ref + "}", `{"a":{"tag":{"z":1}}}`, "args.a.tag.z" + unknown},
		{"only the fault below $ref", point + "properties: {a: " + ref + "}", `{"a":{"x":1,"y":""}}`, "args.a.y must be of type integer, not string"},
		{"recursive", "properties: {a: {$ref: '#'}}", `{"a":{"a":{"z":1}}}`, "args.a.a.z" + unknown},
		{"allOf", point + "allOf: [" + ref + ", {properties: {w: {}}}]", `{"x":1,"w":1,"z":1}`, "args.z" + unknown},
		{"allOf joins its parts", point + "allOf: [" + ref + ", {properties: {w: {}}}]", `{"x":1,"w":1}`, ""},
		{"branch not taken", "oneOf: [{properties: {a: {}}, required: [a]}, {properties: {b: {}, c: {}}, required: [b]}]", `{"a":1,"c":1}`, "args.c" + unknown},
		{"older draft", "$schema: 'http://json-schema.org/draft-07/schema#', allOf: [{}]", `{"z":1}`, "args.z" + unknown},
		{"property named like a keyword", "properties: {format: {type: object}}", `{"format":{"z":1}}`, "args.format.z" + unknown},
		{"a test stays open", "properties: {a: {}, b: {}}, not: {properties: {a: {const: 1}}}", `{"a":1,"b":1}`, "args does not fit the schema (not)"},
		{"opened", "additionalProperties: true", `{"z":{"z":1}}`, ""},
		{"long name", "", `{"` + strings.Repeat("z", 5000) + `":1}`, "args." + strings.Repeat("z", 100) + unknown},
	} {
		t.Run(test.name, func(t *testing.T) {
			if got := refusalOf(t, parse(t, withAction("observe", test.keywords)), test.args); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestHiddenRecipientIsRefusedByField(t *testing.T) {
	p := parse(t, withAction("communicate", `properties: {to: {type: array, items: {type: string, format: email}}, subject: {type: string, pattern: '^[^\r\n]*$'}}`))
	const badAddress, badSubject = "args.to[0] must be one valid email value", `args.subject must match the pattern ^[^\r\n]*$`
	for args, want := range map[string]string{
		`{"to":["a+b@example.com"],"subject":"Hi"}`:        "",
		`{"to":["a@example.com"],"bcc":["x@example.net"]}`: "args.bcc" + unknown,
		`{"To":["x@example.net"]}`:                         "args.To" + unknown,
		`{"to":["a@example.com, x@example.net"]}`:          badAddress,
		`{"to":["a@example.com <x@example.net>"]}`:         badAddress,
		`{"to":["\"x@example.net,\"@example.com"]}`:        badAddress,
		`{"to":["a@example.com (x@example.net)"]}`:         badAddress,
		`{"to":["a@example.com\nx@example.net"]}`:          badAddress,
		`{"to":["a@ex\u0430mple.com"]}`:                    badAddress,
		`{"subject":"Hi\r\nBcc: x@example.net"}`:           badSubject,
		`{"subject":"Hi\n"}`:                               badSubject,
		`{"to":[],"to":["x@example.net"]}`:                 "args cannot be read: the key /to is repeated",
	} {
		if got := refusalOf(t, p, args); got != want {
			t.Errorf("%s: got %q, want %q", args, got, want)
		}
	}
}

func TestFormatsAreAsserted(t *testing.T) {
	for format, good := range map[string]string{
		"date": "2027-03-27", "date-time": "2027-03-27T12:00:00Z", "time": "12:00:00Z", "duration": "P1D",
		"period": "2027-03-27T12:00:00Z/P1D", "email": "a@example.com", "hostname": "example.com", "ipv4": "192.0.2.1",
		"ipv6": "2001:db8::1", "uri": "https://example.com", "uri-reference": "/a", "iri": "https://example.com/é",
		"iri-reference": "/é", "uri-template": "/{a}", "uuid": "123e4567-e89b-12d3-a456-426614174000",
		"json-pointer": "/a", "relative-json-pointer": "1/a", "regex": "a+", "semver": "4.2.0",
	} {
		p := parse(t, withAction("observe", "properties: {a: {type: string, format: "+format+"}}"))
		if got := refusalOf(t, p, `{"a":"`+good+`"}`); got != "" {
			t.Errorf("%s is refused: %s", good, got)
		}
		if got, want := refusalOf(t, p, `{"a":"%zz({"}`), "args.a must be one valid "+format+" value"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestDefaultsAreFilledIn(t *testing.T) {
	for _, test := range []struct{ name, keywords, args, want string }{
		{"absent", "required: [a], properties: {a: {default: 1.0}}", `{}`, `{"a":1}`},
		{"null is a value", "properties: {a: {default: 1}, b: {default: null}}", `{"a":null}`, `{"a":null,"b":null}`},
		{"exact", "properties: {a: {default: 9007199254740993}}", `{}`, `{"a":9007199254740993}`},
		{"no parent", "properties: {a: {properties: {b: {default: 1}}}}", `{}`, `{}`},
		{"default parent", "properties: {a: {default: {}, properties: {b: {default: 1}}}}", `{}`, `{"a":{"b":1}}`},
		{"in a list", "properties: {a: {items: {properties: {b: {default: 1}}}}}", `{"a":[{},{"b":2}]}`, `{"a":[{"b":1},{"b":2}]}`},
		{"$ref", "$defs: {n: {default: 1}}, properties: {a: {$ref: '#/$defs/n'}, b: {$ref: '#/$defs/n', default: 2}}", `{}`, `{"a":1,"b":2}`},
		{"declared twice", "properties: {a: {type: integer}}, allOf: [{properties: {a: {default: 1}}}]", `{}`, `{"a":1}`},
		{"recursive", "properties: {a: {$ref: '#'}, n: {default: 1}}", `{"a":{}}`, `{"a":{"n":1},"n":1}`},
	} {
		t.Run(test.name, func(t *testing.T) {
			if got := draft(t, parse(t, withAction("observe", test.keywords)), request(test.args)).Intent.Args; string(got) != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestDefaultReachesSummaryRulesAndDigest(t *testing.T) {
	p := parse(t, withAction("observe", "properties: {currency: {enum: [USD, EUR], default: USD}}", "summary: Pay in {{ args.currency }}")+
		withRules(`{name: dollars, when: "args.currency == 'USD'", then: review}`))
	left, spelt := draft(t, p, request(`{}`)), draft(t, p, request(`{"currency":"USD"}`))
	if left.Wording.Summary != "Pay in USD" || left.Judge(policy.Situation{}).Outcome != policy.Review {
		t.Errorf("got %q and %+v", left.Wording.Summary, left.Judge(policy.Situation{}))
	}
	if freeze(t, left.Intent).Digest() != freeze(t, spelt.Intent).Digest() {
		t.Error("leaving the default out changes the digest")
	}
}

func TestUnreadableArgumentsAreNeverAllowed(t *testing.T) {
	rule := withRules("{name: large, when: args.amount > 100, then: review}")
	strict := parse(t, withAction("prepare", "required: [amount], properties: {amount: {type: integer}}")+rule)
	loose := parse(t, withAction("prepare", "additionalProperties: true")+rule)
	for args, want := range map[string]string{
		``:                 "args must be a JSON object",
		`null`:             "args must be a JSON object",
		`[]`:               "args must be a JSON object",
		`{"amount":9`:      "args cannot be read: it is empty or cut short",
		`{"amount":9} {}`:  "args cannot be read: there is extra text after the JSON value",
		`{}`:               "args.amount is required",
		`{"amount":"900"}`: "args.amount must be of type integer, not string",
		`{"amount":null}`:  "args.amount must be of type integer, not null",
	} {
		if got := refusalOf(t, strict, args); got != want {
			t.Errorf("%s: got %q, want %q", args, got, want)
		}
		if refusalOf(t, loose, args) == "" && judge(t, loose, args).Outcome != policy.Deny {
			t.Errorf("%s: a loose schema lets it through", args)
		}
	}
}

func TestErrorsNeverQuoteAValue(t *testing.T) {
	for keywords, value := range map[string]string{
		"type: integer": `"canary"`, "enum: [a]": `"canary"`, "const: a": `"canary"`, "pattern: '^a'": `"canary"`,
		"format: uuid": `"canary"`, "maxLength: 1": `"canary"`, "contentEncoding: base64": `"canary!"`,
		"contentMediaType: application/json": `"canary"`, "not: {}": `"canary"`, "anyOf: [{const: a}]": `"canary"`,
		"oneOf: [{}, {}]": `"canary"`, "uniqueItems: true": `["canary","canary"]`, "contains: {const: a}": `["canary"]`,
		"minimum: 6000": "5521", "maximum: 1.5": "5521", "exclusiveMinimum: 6000": "5521", "exclusiveMaximum: 1": "5521",
		"multipleOf: 2": "5521", "type: number": "5521.00000000000000000001", "type: string": `"canary\x"`,
	} {
		got := refusalOf(t, parse(t, withAction("observe", "properties: {a: {"+keywords+"}}")), `{"a":`+value+`}`)
		if !strings.HasPrefix(got, "args") || strings.Contains(got, "canary") || strings.Contains(got, "521") {
			t.Errorf("%s: got %q, want the field and not its value", keywords, got)
		}
	}
}

func TestAtMostTwentyFaultsAreReported(t *testing.T) {
	p := parse(t, withAction("observe", "properties: {a: {items: {type: string}}}"))
	if got := strings.Count(refusalOf(t, p, fmt.Sprintf(`{"a":%s}`, listOf("1", 500))), "must be"); got != 20 {
		t.Errorf("got %d faults", got)
	}
}

func TestArgumentsKeepTheOrderOfTheSchema(t *testing.T) {
	d := draft(t, parse(t, withAction("observe", "properties: {to: {}, subject: {}, body: {}}")), request(`{}`))
	if want := []string{"to", "subject", "body"}; !slices.Equal(d.Wording.Order, want) {
		t.Errorf("got %v, want %v", d.Wording.Order, want)
	}
}

func FuzzDraft(f *testing.F) {
	p := parse(f, withAction("prepare", "additionalProperties: true, properties: {n: {type: number, default: 1}}", "secret: [a.b]", "summary: Use {{ args.?c }}")+
		withRules("{name: large, when: args.n > 100, then: review}"))
	for _, seed := range []string{`{}`, `{"n":1e21,"a":[{"b":"x"}],"c":{"\u20ac":[null,-0.0]}}`, `{"n":9007199254740993}`, `{"n":`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, args string) {
		first, err := p.Draft(t.Context(), request(args))
		if complaint(t, err) != "" {
			return
		}
		frozen := freeze(t, first.Intent)
		thawed, err := frozen.Thaw(frozen.Digest())
		if err != nil {
			t.Fatal(err)
		}
		again := redraft(t, p, thawed.ID, thawed)
		if freeze(t, again.Intent).Digest() != frozen.Digest() || again.Judge(policy.Situation{}).Outcome != first.Judge(policy.Situation{}).Outcome {
			t.Errorf("%s is not the same once stored", frozen)
		}
		if masked := first.Wording.Secrets.Mask(thawed.Args); !masked.IsValid() {
			t.Errorf("masking gives %s", masked)
		}
	})
}
