package policy

import (
	"bytes"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// FactView is how the card shows one fact. The zero value shows all of it, field by field.
type FactView struct {
	Format FactFormat `json:"format,omitzero"`
	// Partial means that only the paths in Show lead on the card. The rest was read for the rules.
	Partial bool   `json:"partial,omitzero"`
	Show    []Path `json:"show,omitempty"`
}

// Leads reports whether the value at a path inside the fact belongs among the first things that a reviewer sees.
func (v FactView) Leads(path Path) bool {
	return !v.Partial || slices.ContainsFunc(v.Show, func(shown Path) bool {
		shared := min(len(shown), len(path))
		return slices.Equal(shown[:shared], path[:shared])
	})
}

// factViews leaves out the facts that have the zero view.
func (a *action) factViews() map[string]FactView {
	var views map[string]FactView
	for name, f := range a.Facts {
		view := FactView{Format: f.As, Partial: f.At.Key("show").Exists()}
		if view.Format == "" && !view.Partial {
			continue
		}
		for _, shown := range f.Show {
			view.Show = append(view.Show, strings.Split(shown, "."))
		}
		if views == nil {
			views = map[string]FactView{}
		}
		views[name] = view
	}
	return views
}

const (
	maxFactChanges = 20
	// maxChangedText bounds, in characters, each side of a change. The whole of the new value is in the facts.
	maxChangedText = 2000
)

// FactChanges say how a successor's facts differ from those of the proposal that it replaces.
type FactChanges struct {
	Edits []Edit `json:"edits"`
	// More counts the changes that are left out.
	More int `json:"more,omitzero"`
}

// ChangedFacts names the facts that differ between two readings.
func ChangedFacts(before, after jsontext.Value) (names []string) {
	var was, is map[string]jsontext.Value
	_ = json.Unmarshal(before, &was) // both are canonical JSON objects
	_ = json.Unmarshal(after, &is)
	for _, name := range sortedKeys(is) {
		if !bytes.Equal(was[name], is[name]) {
			names = append(names, name)
		}
	}
	return names
}

// NoteFactChanges adds to the wording how the draft's facts differ from those of an earlier reading.
func (d *Draft) NoteFactChanges(earlier jsontext.Value) {
	if d.scope.trees["facts"] == nil || bytes.Equal(earlier, d.Intent.Facts) {
		return
	}
	// Secrets are masked first, since cutting a text short could leave a part of one.
	scrubber := d.scope.scrubber()
	var was, is map[string]any
	_ = json.Unmarshal(scrubber.JSON(earlier), &was, exactNumbers) // both are canonical JSON objects
	_ = json.Unmarshal(scrubber.JSON(d.Intent.Facts), &is, exactNumbers)

	var changes FactChanges
	for _, name := range sortedKeys(is) {
		if before, wasRead := was[name]; wasRead { // a fact that a new policy adds has not changed
			changes.compare(Path{name}, &before, new(is[name]))
		}
	}
	if len(changes.Edits) > 0 {
		d.Wording.FactChanges = &changes
	}
}

// compare adds the smallest parts that differ. A nil value is absent.
func (c *FactChanges) compare(path Path, before, after *any) {
	if before != nil && after != nil {
		if reflect.DeepEqual(*before, *after) || c.compareChildren(path, *before, *after) {
			return
		}
	}
	if len(c.Edits) == maxFactChanges {
		c.More++
		return
	}
	edit := Edit{Path: slices.Clone(path)}
	before, after = withoutSharedLines(before, after)
	if before != nil {
		edit.Before = excerptJSON(*before)
	}
	if after != nil {
		edit.After = excerptJSON(*after)
	}
	c.Edits = append(c.Edits, edit)
}

// compareChildren compares two objects, or two lists of one length. It reports false for any other pair.
func (c *FactChanges) compareChildren(path Path, before, after any) bool {
	wasFields, wasObject := before.(map[string]any)
	fields, isObject := after.(map[string]any)
	if wasObject && isObject {
		names := slices.Concat(sortedKeys(wasFields), sortedKeys(fields))
		for _, name := range slices.Compact(sorted(names)) {
			c.compare(append(path, name), fieldOf(wasFields, name), fieldOf(fields, name))
		}
		return true
	}

	wasItems, wasList := before.([]any)
	items, isList := after.([]any)
	if !wasList || !isList || len(wasItems) != len(items) {
		return false
	}
	for i := range items {
		indexed := slices.Clone(path)
		indexed[len(indexed)-1] += "[" + strconv.Itoa(i) + "]"
		c.compare(indexed, &wasItems[i], &items[i])
	}
	return true
}

func fieldOf(object map[string]any, name string) *any {
	if field, present := object[name]; present {
		return &field
	}
	return nil
}

// withoutSharedLines drops the lines that two long texts start and end with. Other values stay as they are.
func withoutSharedLines(before, after *any) (_, _ *any) {
	if before == nil || after == nil {
		return before, after
	}
	was, wasText := (*before).(string)
	is, isText := (*after).(string)
	if !wasText || !isText || max(len(was), len(is)) <= maxChangedText {
		return before, after
	}
	a, b := strings.Split(was, "\n"), strings.Split(is, "\n")
	for len(a) > 1 && len(b) > 1 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 1 && len(b) > 1 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return new(any(strings.Join(a, "\n"))), new(any(strings.Join(b, "\n")))
}

// excerptJSON turns a value that is too long into a text that ends in "…".
func excerptJSON(tree any) jsontext.Value {
	if text, isText := tree.(string); isText {
		return mustCanonical(truncate(text, maxChangedText))
	}
	whole := mustCanonical(tree)
	if len(whole) > maxChangedText {
		return mustCanonical(truncate(string(whole), maxChangedText))
	}
	return whole
}
