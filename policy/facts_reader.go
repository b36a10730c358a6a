package policy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/traits"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// maxEach is the longest list over which a fact may repeat.
	maxEach = 50
	// maxFactBytes bounds what is kept of all of a proposal's facts.
	maxFactBytes = 4 << 20
)

// Query asks an executor for something, and changes nothing. It is a GET of Path, or else a call of Tool.
type Query struct {
	Path string
	Tool *ToolCall
}

// Read is one query that a fact needs. A fact with `each` has one for each item.
type Read struct {
	Fact string
	// Item is its place in the fact's list, or -1 if the fact has no `each`.
	Item     int
	Executor ExecutorName
	Query
}

// Name is how messages refer to it: "order", or "flights[2]".
func (r Read) Name() string {
	if r.Item < 0 {
		return r.Fact
	}
	return fmt.Sprintf("%s[%d]", r.Fact, r.Item)
}

// FactReader works out a draft's facts from the targets' replies. It makes no call itself: the caller makes the
// reads that Next gives and hands each reply to Take, until none is outstanding. It is for one goroutine.
type FactReader struct {
	action *action
	scope  *scope
	// trees and values hold the finished facts, as JSON and as expressions see them.
	trees, values map[string]any
	started       map[string]*openFact
	size          int
}

// openFact is a fact whose reads have been handed out.
type openFact struct {
	items       []any
	outstanding int
}

// FactReader starts a fresh reading. Expressions stop when ctx ends.
func (d *Draft) FactReader(ctx context.Context) *FactReader {
	r := &FactReader{
		action: d.action, scope: d.scope.fork(),
		trees: map[string]any{}, values: map[string]any{}, started: map[string]*openFact{},
	}
	r.scope.budget.ctx = ctx
	r.scope.trees["facts"] = r.trees
	r.scope.values["facts"] = r.values
	return r
}

// FactExecutors lists the executors from which the draft's facts are read.
func (d *Draft) FactExecutors() (executors []ExecutorName) {
	for _, f := range d.action.Facts {
		executors = append(executors, f.Executor)
	}
	return slices.Compact(sorted(executors))
}

// Next returns the reads that have become possible. None of them depends on another.
func (r *FactReader) Next() ([]Read, error) {
	unfinished := func(name string) bool {
		_, finished := r.trees[name]
		return !finished
	}
	var all []Read
	for _, name := range r.action.factOrder {
		f := r.action.Facts[name]
		if r.started[name] != nil || slices.ContainsFunc(f.needs, unfinished) {
			continue
		}
		reads, err := r.start(name, f)
		if err != nil {
			return nil, err
		}
		all = append(all, reads...)
	}
	return all, nil
}

func (r *FactReader) start(name string, f *fact) ([]Read, error) {
	reads, err := r.readsOf(name, f)
	r.started[name] = &openFact{items: make([]any, len(reads)), outstanding: len(reads)}

	isMissing := func(needed string) bool { return r.trees[needed] == nil }
	_, blamesRequest := errors.AsType[*InvalidError](err)
	_, failedToEvaluate := errors.AsType[*types.Err](err)
	_, leadsNowhere := errors.AsType[*nullError](err)
	leadsNowhere = leadsNowhere || (failedToEvaluate && slices.ContainsFunc(f.needs, isMissing))
	switch {
	case err == nil && len(reads) == 0:
		r.finish(name, []any{})
	case err == nil:
	case f.Missing == missingOK && leadsNowhere:
		r.finish(name, nil) // it would be read through something that does not exist
		return nil, nil
	case blamesRequest && len(f.needs) == 0:
		return nil, err
	case failedToEvaluate && len(f.needs) > 0:
		return nil, fmt.Errorf("%s: %s does not say what to read: %s", name, strings.Join(f.needs, " or "), err.Error())
	default: // the agent cannot correct what a target said, so this must not pass for an invalid request
		return nil, fmt.Errorf("%s: %s", name, err.Error())
	}
	return reads, nil
}

func (r *FactReader) readsOf(name string, f *fact) ([]Read, error) {
	if f.each == nil {
		query, err := f.query(r.scope)
		return []Read{{Fact: name, Item: -1, Executor: f.Executor, Query: query}}, err
	}

	result, err := f.each.eval(r.scope)
	if err != nil {
		return nil, err
	}
	list, isList := result.(traits.Lister)
	if !isList {
		return nil, errors.New("`each` does not give a list")
	}
	count := lengthOf(list)
	if count > maxEach {
		return nil, fmt.Errorf("its list has %d items, and at most %d are read", count, maxEach)
	}
	reads := make([]Read, count)
	for i := range reads {
		r.scope.values[itemVariable] = list.Get(types.Int(i))
		query, err := f.query(r.scope)
		if err != nil {
			return nil, err
		}
		reads[i] = Read{Fact: name, Item: i, Executor: f.Executor, Query: query}
	}
	return reads, nil
}

func (f *fact) query(in *scope) (Query, error) {
	if f.Tool == "" {
		path, err := f.path.renderPath(in)
		return Query{Path: path}, err
	}
	if f.args == nil {
		return Query{Tool: &ToolCall{f.Tool, jsontext.Value("{}")}}, nil
	}
	arguments, err := f.args.json(in)
	if err == nil && arguments.Kind() != '{' {
		err = errors.New("`args` must be a map, since a tool's arguments are named")
	}
	return Query{Tool: &ToolCall{f.Tool, arguments}}, err
}

// Take keeps what the policy wants of a reply. Nothing is masked, because rules and the digest need the true
// values. So a reply whose kept part quotes a credential is an error: it must not be stored.
func (r *FactReader) Take(read Read, reply Reply) error {
	f := r.action.Facts[read.Fact]
	kept, err := f.kept(reply)
	if err != nil {
		return fmt.Errorf("%s: %w", read.Name(), err)
	}
	text, _ := json.Marshal(kept, exactNumbers) // it was read from JSON, or is valid text
	if reply.Credentials.Finds(text) {
		return f.credentialError(read, kept, reply.Credentials)
	}
	// Rounding would let a fact change without changing the digest.
	if path, inexact := findInexactNumber(text); inexact {
		return fmt.Errorf("%s: a number cannot be kept exactly", strings.Join(append(Path{read.Name()}, path...), "."))
	}
	r.size += len(text)
	if r.size > maxFactBytes {
		return fmt.Errorf("%s: with it, the facts are larger than %d MiB", read.Name(), maxFactBytes>>20)
	}
	r.scope.budget.output += outputPerByte * len(text)

	if read.Item < 0 {
		r.finish(read.Fact, kept)
		return nil
	}
	open := r.started[read.Fact]
	open.items[read.Item] = kept
	open.outstanding--
	if open.outstanding == 0 {
		r.finish(read.Fact, open.items)
	}
	return nil
}

// kept leaves out a field that the reply lacks, so any expression that reads it fails.
func (f *fact) kept(reply Reply) (any, error) {
	switch {
	case f.Missing == missingOK && (reply.Status == http.StatusNotFound || reply.Status == http.StatusGone):
		return nil, nil
	case reply.Status/100 != 2:
		return nil, fmt.Errorf("HTTP %d", reply.Status)
	case f.As != "" && !utf8.Valid(reply.Raw):
		return nil, errors.New("the reply is not text in UTF-8")
	case f.As != "":
		return string(reply.Raw), nil
	case reply.Body.Kind() != '{' && reply.Body.Kind() != '[':
		return nil, errors.New("the reply is not a JSON object or list")
	}
	body, err := decodeTree(reply.Body)
	kept, _ := f.keep.pick(body)
	return kept, err
}

func (f *fact) credentialError(read Read, kept any, credentials Scrubber) error {
	for _, field := range f.Keep {
		part, _ := newSelection(field).pick(kept)
		if text, _ := json.Marshal(part, exactNumbers); credentials.Finds(text) {
			return fmt.Errorf("%s.%s holds a credential of the executor; take it out of `keep`", read.Name(), field)
		}
	}
	return fmt.Errorf("%s holds a credential of the executor", read.Name())
}

func (r *FactReader) finish(name string, tree any) {
	r.trees[name] = tree
	r.values[name] = (*shape)(nil).celValue(tree)
}

// Facts returns them all in their canonical form, once no read is outstanding.
func (r *FactReader) Facts() (jsontext.Value, error) {
	facts, err := canonical(r.trees)
	if err == nil {
		err = CheckJSON(facts) // lists of replies can nest deeper than any one reply
	}
	return facts, err
}

// ReadFacts makes the reads one after another. It is for replies that are already at hand.
func (d *Draft) ReadFacts(ctx context.Context, answer func(Read) (Reply, error)) (jsontext.Value, error) {
	r := d.FactReader(ctx)
	for {
		reads, err := r.Next()
		if err != nil {
			return nil, err
		}
		if len(reads) == 0 {
			return r.Facts()
		}
		for _, read := range reads {
			reply, err := answer(read)
			if err == nil {
				err = r.Take(read, reply)
			}
			if err != nil {
				return nil, err
			}
		}
	}
}
