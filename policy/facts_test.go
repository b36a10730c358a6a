package policy_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
)

const orderArguments = `properties: {id: {type: string}, skus: {type: array, items: {type: string}}, pin: {type: string}}`

const chainedFacts = `facts:
      order: {executor: shop, path: "/orders/{{ args.id }}", keep: [customer, lines.sku]}
      customer: {executor: shop, path: "/customers/{{ facts.order.customer }}", keep: [blocked]}
      products: {executor: shop, each: facts.order.lines, path: "/products/{{ item.sku }}", keep: [returnable]}
      clock: {executor: shop, path: /clock, keep: [day]}`

// shopReplies maps a path to its body. Any other path is a 404.
type shopReplies map[string]string

func (s shopReplies) answer(read policy.Read) (policy.Reply, error) {
	if body, found := s[read.Path]; found {
		return replyOf(200, body), nil
	}
	return replyOf(404, `{"error": "none"}`), nil
}

func fullShop() shopReplies {
	return shopReplies{
		"/orders/1":        `{"customer": "c/1", "lines": [{"sku": "a", "price": 3}, {"sku": "b"}], "seen": 9}`,
		"/customers/c%2F1": `{"blocked": false}`,
		"/products/a":      `{"returnable": true}`,
		"/products/b":      `{"returnable": false}`,
		"/clock":           `{"day": 3}`,
	}
}

// informed drafts the request with the facts that the shop gives.
func informed(t *testing.T, p *policy.Policy, args string, shop shopReplies) (*policy.Draft, error) {
	t.Helper()
	r := request(args)
	facts, err := draft(t, p, r).ReadFacts(t.Context(), shop.answer)
	if err != nil {
		return nil, err
	}
	r.Facts = facts
	return draft(t, p, r), nil
}

func TestEachFactIsReadAsSoonAsThoseThatItNeedsAreKnown(t *testing.T) {
	p := parse(t, withAction("change", orderArguments, chainedFacts))
	reader := draft(t, p, request(`{"id": "1"}`)).FactReader(t.Context())
	next := func(want ...string) []policy.Read {
		t.Helper()
		reads, err := reader.Next()
		var paths []string
		for _, read := range reads {
			paths = append(paths, read.Path)
		}
		if err != nil || !slices.Equal(paths, want) {
			t.Fatalf("got reads %v and error %v, want %v", paths, err, want)
		}
		return reads
	}
	take := func(reads ...policy.Read) {
		t.Helper()
		for _, read := range reads {
			reply, _ := fullShop().answer(read)
			if err := reader.Take(read, reply); err != nil {
				t.Fatal(err)
			}
		}
	}

	first := next("/clock", "/orders/1")
	next()
	take(first[1]) // the clock is slow, and holds up nothing
	second := next("/customers/c%2F1", "/products/a", "/products/b")
	take(second[2], first[0], second[1], second[0])
	next()

	const want = `{"clock":{"day":3},"customer":{"blocked":false},` +
		`"order":{"customer":"c/1","lines":[{"sku":"a"},{"sku":"b"}]},` +
		`"products":[{"returnable":true},{"returnable":false}]}`
	if got, err := reader.Facts(); err != nil || string(got) != want {
		t.Errorf("got %s and error %v, want %s", got, err, want)
	}
}

func TestAFactThatCannotBeReadIsNamedWithTheCause(t *testing.T) {
	p := parse(t, withAction("change", orderArguments, chainedFacts))
	for _, c := range []struct{ path, body, want string }{
		{"/products/b", `"gone"`, "products[1]: the reply is not a JSON object or list"},
		{"/orders/1", `{"customer": "nobody", "lines": []}`, "customer: HTTP 404"},
		{"/orders/1", `{"lines": []}`, "customer: order does not say what to read: no such key: customer"},
		{"/orders/1", `{"customer": "..", "lines": []}`, "customer: facts.order.customer cannot be empty, . or .."},
		{"/orders/1", `{"customer": "c/1", "lines": {"sku": "a"}}`, "products: `each` does not give a list"},
		{"/orders/1", `{"customer": "c/1", "lines": ` + listOf(`{"sku": "a"}`, 51) + `}`, "products: its list has 51 items"},
	} {
		shop := fullShop()
		shop[c.path] = c.body
		_, err := informed(t, p, `{"id": "1"}`, shop)
		_, blamesAgent := errors.AsType[*policy.InvalidError](err)
		if err == nil || !strings.HasPrefix(err.Error(), c.want) || blamesAgent {
			t.Errorf("got error %v, want %q", err, c.want)
		}
	}
}

func TestEachReadsUpToFiftyItemsOfTheRequest(t *testing.T) {
	p := parse(t, withAction("prepare", orderArguments,
		`facts: {products: {executor: shop, each: args.skus, path: "/products/{{ item }}", keep: [returnable]}}`))
	for args, want := range map[string]int{`{"skus": []}`: 0, `{"skus": ` + listOf(`"a"`, 50) + `}`: 50} {
		d, err := informed(t, p, args, fullShop())
		if err != nil || strings.Count(string(d.Intent.Facts), "returnable") != want {
			t.Fatalf("got error %v, want %d items", err, want)
		}
		if verdict := d.Judge(policy.Situation{}); verdict.Outcome != policy.Allow {
			t.Errorf("with %d items: got %s", want, gist(verdict))
		}
	}
	d := draft(t, p, request(`{"skus": `+listOf(`"a"`, 51)+`}`))
	if why := d.Judge(policy.Situation{}).Explain(); d.HasFacts || !strings.Contains(why, "products: its list has 51 items") {
		t.Errorf("got %q, want a denial before anything is read", why)
	}
	if got := refusalOf(t, p, `{"skus": [".."]}`); !strings.Contains(got, "cannot be empty, . or ..") {
		t.Errorf("got %q, want the request refused", got)
	}
}

func TestWhatIsKeptOfAReply(t *testing.T) {
	for _, c := range []struct{ name, keys, body, want string }{
		{"a list of objects", "keep: [a]", `[{"a": 1, "b": 2}, {"b": 3}, 4]`, `[{"a":1},{},null]`},
		{"lists inside lists", "keep: [a.b.c]", `{"a": [{"b": [{"c": 1, "d": 2}]}]}`, `{"a":[{"b":[{"c":1}]}]}`},
		{"an empty list", "keep: [a.b]", `{"a": []}`, `{"a":[]}`},
		{"text", "as: text", "two\r\nlines\n", `"two\r\nlines\n"`},
		{"text that is JSON", "as: text", `{"b": 1.50, "a": 1}`, `"{\"b\": 1.50, \"a\": 1}"`},
		{"an empty diff", "as: diff", "", `""`},
		{"text that is not UTF-8", "as: diff", "caf\xe9", "f: the reply is not text in UTF-8"},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := planChange(t, "", "facts: {f: {executor: shop, path: /f, "+c.keys+"}}")
			facts, err := factsFrom(t, d, replyOf(200, c.body))
			if got := fmt.Sprint(err); string(facts) != `{"f":`+c.want+`}` && got != c.want {
				t.Errorf("got %s and error %v, want %s", facts, err, c.want)
			}
		})
	}
}

func TestAllThatIsKeptIsBounded(t *testing.T) {
	p := parse(t, withAction("change", orderArguments,
		`facts: {pages: {executor: shop, each: args.skus, path: "/{{ item }}", as: text}}`))
	_, err := informed(t, p, `{"skus": `+listOf(`"a"`, 5)+`}`, shopReplies{"/a": strings.Repeat("x", 1<<20)})
	if err == nil || !strings.Contains(err.Error(), "larger than 4 MiB") {
		t.Errorf("got error %v", err)
	}
}

func TestOnlyANotFoundMakesAFactNull(t *testing.T) {
	const facts = `facts:
      branch: {executor: shop, path: /branch, keep: [head], missing: ok}
      commit: {executor: shop, path: "/commits/{{ facts.branch.head }}", keep: [author], missing: ok}`
	d := planChange(t, "", facts)
	for status, want := range map[int]string{404: `{"branch":null,"commit":null}`, 410: `{"branch":null,"commit":null}`, 403: "", 500: ""} {
		if got, _ := factsFrom(t, d, replyOf(status, `{}`)); string(got) != want {
			t.Errorf("after a %d: got %s, want %q", status, got, want)
		}
	}
	if got, err := factsFrom(t, d, replyOf(200, `{}`)); err == nil {
		t.Errorf("a branch without a head gave %s", got)
	}

	p := parse(t, withAction("prepare", "", facts)+withRules(`{name: gone, when: facts.branch == null, then: deny}`))
	gone, err := informed(t, p, `{}`, nil)
	if err != nil {
		t.Fatal(err)
	}
	if got := gist(gone.Judge(policy.Situation{})); got != "deny prepare [] [rule:gone]" {
		t.Errorf("got %s", got)
	}
}

func TestAToolGetsItsArgumentsFromTheRequestAndTheItem(t *testing.T) {
	p := parse(t, withAction("change", orderArguments,
		`facts: {stock: {executor: files, tool: stock, each: args.skus, args: {sku: item, order: args.id}, keep: [left]}}`))
	reads, err := draft(t, p, request(`{"id": "1", "skus": ["a\""]}`)).FactReader(t.Context()).Next()
	if err != nil || len(reads) != 1 || string(reads[0].Tool.Arguments) != `{"order":"1","sku":"a\""}` {
		t.Errorf("got reads %+v and error %v", reads, err)
	}
}

func TestASuccessorKnowsWhichFactsChangedAndHow(t *testing.T) {
	long := strings.Repeat("the same line\n", 300)
	before := fmt.Sprintf(`{"f":{"a":1,"gone":true,"l":[{"s":"x"},{"s":"y"}],"m":[1],"pin":"old","t":%q}}`, long+"was\n"+long)
	after := fmt.Sprintf(`{"f":{"a":2,"l":[{"s":"x"},{"s":"z"}],"m":[1,2],"pin":"open-sesame","t":%q}}`, long+"is\n"+long)
	d := planChange(t, after, "facts: {f: {executor: shop, path: /f, keep: [a, gone, l.s, m, pin, t]}}")
	d.NoteFactChanges(jsontext.Value(before), nil)

	var got []string
	for _, c := range d.Wording.FactChanges.Changes {
		got = append(got, fmt.Sprintf("%s %s %s", c.Name, []byte(c.Edit.Before), []byte(c.Edit.After)))
	}
	want := []string{`f.a 1 2`, `f.gone true `, `f.l[1].s "y" "z"`, `f.m [1] [1,2]`, `f.pin "old" "[secret]"`, `f.t "was" "is"`}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFaultsOfChainedFactsAreNamed(t *testing.T) {
	const second = ", lines: {executor: shop, each: facts.order.total, path: \"/{{ item }}\", keep: [a.b]}}"
	facts := spoiling(t, strings.TrimSuffix(soundFacts, "}")+second)
	checkSlips(t, []slip{
		facts("/orders/1", `"/{{ size(facts.lines) }}"`, "a cycle: lines reads order, which reads lines"),
		facts("/orders/1", `"/{{ item }}"`, "`item` has no value here"),
		facts("{{ item }}", "1", "would read the same thing for each item"),
		facts("facts.order.total", "args.amount", "must be a list, and gives a int"),
		facts("facts.order.total", `"[args.card.pin]"`, `would show the secret argument "card.pin"`),
		facts("facts.order.total", "facts.order.totl", `unknown kept field "totl"`),
		facts("facts.order.total", "facts.ordr.total", `"ordr"`),
		facts("keep: [total]", "keep: [total], show: [status]", `unknown kept field "status"`),
		facts("keep: [total]", "keep: [total], as: text", "keeps the whole body"),
		facts("keep: [total]", "as: pdf", `unknown format "pdf"`),
		facts("keep: [total]", "keep: [total], missing: yes", `unknown value "yes"`),
		facts("keep: [total]", "keep: [total], args: {a: 1}", "is for an MCP `tool`"),
		facts("path: /orders/1", "tool: order", "needs an MCP server"),
		facts("shop, path: /orders/1", "files, tool: order, path: /x", "has both `path` and `tool`"),
		facts("shop, path: /orders/1", "files, tool: order, missing: ok", "a tool has no answer that means"),
		{soundExecute, "execute: {executor: shop, json: facts.f}\n    facts: {f: {executor: shop, path: /f, keep: [a], volatile: true}}", 26, `reads the volatile fact "f"`},
		{soundExecute, "execute: {executor: files, tool: t}\n    facts: {f: {executor: files, tool: t, keep: [a]}}", 27, "the action's own tool"},
	})
}

func TestAConditionOnFactsIsCheckedAsItLoads(t *testing.T) {
	for when, want := range map[string]string{
		`facts.products.exists(p, !p.returnabel)`:              `unknown kept field "returnabel"`,
		`facts.order.lines[0].price > 1`:                       `unknown kept field "price"`,
		`facts.order.lines.all(l, l["price"] > 1)`:             `unknown kept field "price"`,
		`args.id == '1' && facts.customer == null`:             "can never hold: facts.customer is null only if it has `missing: ok`",
		`has(facts.customer)`:                                  "",
		`facts.customer in [null]`:                             "can never hold",
		`facts.customer == null || facts.customer.blocked`:     "",
		`facts.order.lines.exists(facts, facts.sku == 'a')`:    "",
		`facts.products.filter(p, p.returnable).size() == 1`:   "",
		`facts.order.?customer.orValue('') == facts.clock.day`: "",
	} {
		text := withAction("change", orderArguments, chainedFacts) + withRules(fmt.Sprintf(`{name: r, when: %q, then: deny}`, when))
		_, err := policy.Parse("policy.yaml", []byte(text), nil)
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got error %v, want %q", when, err, want)
		}
	}
}

func TestAConditionOnAValueThatTheSchemaRefusesIsReported(t *testing.T) {
	for when, never := range map[string]bool{
		`args.cabin == 'bussiness'`: true, `args.cabin == 'business'`: false, `variables.cabin == 'first'`: true,
		`args.cabin in ['first', 'second']`: true, `args.cabin in ['first', 'business']`: false,
	} {
		text := withAction("change", `properties: {cabin: {enum: [economy, business]}}`, "variables: {cabin: args.cabin}") +
			withRules(fmt.Sprintf(`{name: r, when: %q, then: deny}`, when))
		err := parse(t, text).CheckWorkable()
		if strings.Contains(fmt.Sprint(err), `can never hold: args.cabin is one of ["economy","business"]`) != never {
			t.Errorf("%s: got %v", when, err)
		}
	}
}

func TestHasIsNoTestForAFactThatMayBeMissing(t *testing.T) {
	text := withAction("change", orderArguments, "facts: {f: {executor: shop, path: /f, keep: [a], missing: ok}}") +
		withRules(`{name: r, when: "!has(facts.f)", then: deny}`)
	_, err := policy.Parse("policy.yaml", []byte(text), nil)
	if want := "has(facts.f) is always true; write facts.f != null"; !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

func TestANullFieldLeadsNowhere(t *testing.T) {
	shop := shopReplies{"/orders/1": `{"customer": null}`, "/customers/null": `{"blocked": true}`}
	const facts = `links: {Customer: "https://shop.example/{{ facts.order.customer }}"}
    facts:
      order: {executor: shop, path: /orders/1, keep: [customer]}
      customer: {executor: shop, path: "/customers/{{ facts.order.customer }}", keep: [blocked]`

	_, err := informed(t, parse(t, withAction("change", orderArguments, facts+"}")), `{}`, shop)
	if want := "customer: facts.order.customer is null"; !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
	d, err := informed(t, parse(t, withAction("change", orderArguments, facts+", missing: ok}")), `{}`, shop)
	if err != nil || string(d.Intent.Facts) != `{"customer":null,"order":{"customer":null}}` || d.Wording.Links != nil {
		t.Errorf("got %+v and error %v, want a null customer and no link", d, err)
	}
}

func TestNoExpressionShowsASecretThatAFactEchoes(t *testing.T) {
	text := withAction("change", orderArguments, "secret: [pin, id]",
		"facts: {key: {executor: shop, path: /key, keep: [code, number, owner]}}",
		"variables: {loud: facts.key.code.upperAscii(), caps: {gold: 1}}",
		`summary: "{{ facts.key.owner }} has {{ variables.loud }}"`,
		`links: {Key: "https://shop.example/{{ variables.loud }}"}`,
		"diff: {before: 0, after: facts.key.number + 1}",
	)
	shop := shopReplies{"/key": `{"code": "hunter2secret", "number": 48214821, "owner": "Dana"}`}
	for rule, want := range map[string]policy.Outcome{
		`{name: r, then: review, message: "{{ variables.loud }}"}`:            policy.Review,
		`{name: r, then: review, when: "variables.caps[variables.loud] > 0"}`: policy.Deny,
	} {
		d, err := informed(t, parse(t, text+withRules(rule)), `{"pin": "hunter2secret", "id": "48214821"}`, shop)
		if err != nil {
			t.Fatal(err)
		}
		verdict := d.Judge(policy.Situation{})
		shown := strings.ToLower(fmt.Sprint(d.Wording.Summary, d.Wording.Links, d.Wording.Diff.After, verdict.Explain()))
		if verdict.Outcome != want || !strings.Contains(shown, "dana") || strings.Contains(shown, "hunter") || strings.Contains(shown, "4821") {
			t.Errorf("%s: got %s, showing %s", rule, verdict.Outcome, shown)
		}
	}
}
