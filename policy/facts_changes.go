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

const (
	maxFactChanges = 20
	// maxChangedText bounds, in characters, each side of a change. The whole of the new value is in the facts.
	maxChangedText = 2000
)

// FactChanges say how a successor's facts differ from those of the proposal that it replaces.
type FactChanges struct {
	Changes []FactChange `json:"changes"`
	// More counts the changes that are left out.
	More int `json:"more,omitzero"`
}

// FactChange is one value that differs.
type FactChange struct {
	// Name is its path with the indexes of lists: "lines[2].price".
	Name string `json:"name"`
	Edit Edit   `json:"edit"`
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

// NoteFactChanges adds to the wording how the draft's facts differ from those of its predecessor, which had
// those readings.
func (d *Draft) NoteFactChanges(earlier jsontext.Value, readings Readings) {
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
			changes.compare(name, Path{name}, &before, new(is[name]))
		}
	}
	for i, change := range changes.Changes {
		changes.Changes[i].Edit = change.Edit.WithReadings(readings, d.Wording.Readings, true)
	}
	if len(changes.Changes) > 0 {
		d.Wording.FactChanges = &changes
	}
}

// compare adds the smallest parts that differ. A nil value is absent.
func (c *FactChanges) compare(name string, path Path, before, after *any) {
	if before != nil && after != nil {
		if reflect.DeepEqual(*before, *after) || c.compareChildren(name, path, *before, *after) {
			return
		}
	}
	if len(c.Changes) == maxFactChanges {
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
	c.Changes = append(c.Changes, FactChange{name, edit})
}

// compareChildren compares two objects, or two lists of one length. It reports false for any other pair.
func (c *FactChanges) compareChildren(name string, path Path, before, after any) bool {
	wasFields, wasObject := before.(map[string]any)
	fields, isObject := after.(map[string]any)
	if wasObject && isObject {
		keys := slices.Concat(sortedKeys(wasFields), sortedKeys(fields))
		for _, key := range slices.Compact(sorted(keys)) {
			c.compare(name+member(key), append(path, key), fieldOf(wasFields, key), fieldOf(fields, key))
		}
		return true
	}

	wasItems, wasList := before.([]any)
	items, isList := after.([]any)
	if !wasList || !isList || len(wasItems) != len(items) {
		return false
	}
	for i := range items {
		c.compare(name+"["+strconv.Itoa(i)+"]", path, &wasItems[i], &items[i])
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
