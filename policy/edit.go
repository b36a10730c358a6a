package policy

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// maxEditable allows three forms of four fields each, a size that every platform can show.
const maxEditable = 12

// editable is an argument that a reviewer may change, and what its schema says of it.
type editable struct {
	path     Path
	shape    *shape
	required bool
}

func (a *action) compileEditable() {
	at := a.At.Key("editable")
	if len(a.Editable) > maxEditable {
		at.Faultf("may list at most %d arguments", maxEditable)
	}
	for i, name := range a.Editable {
		field, found := a.schema.shape.editable(strings.Split(name, "."))
		secret, isSecret := a.Secret.overlap(field.path)
		_, repeated := Secrets(a.Editable[:i]).overlap(field.path)
		switch {
		case !found:
			at.Faultf("%s", yamlfile.Unknown("argument", name, sortedKeys(a.schema.shape.fields)))
		case isSecret:
			at.Faultf("would show the secret argument %q", secret)
		case repeated:
			at.Faultf("%q overlaps another entry", name)
		case field.shape.binary():
			at.Faultf("%q is a file, and cannot be edited in a form", name)
		}
		a.editable = append(a.editable, field)
	}
}

func (s *shape) editable(path Path) (editable, bool) {
	field := editable{path: path, shape: s}
	for _, name := range path {
		if field.shape.field(name) == nil {
			return field, false
		}
		field.required = false
		for _, part := range field.shape.parts {
			field.required = field.required || slices.Contains(part.Required, name)
		}
		field.shape = field.shape.field(name)
	}
	return field, true
}

// Notation is how a value is written in a form.
type Notation string

// The notations.
const (
	AsText   Notation = "text"
	AsLines  Notation = "lines" // a list of strings, one on each line
	AsNumber Notation = "number"
	AsJSON   Notation = "json"
)

// Input is an editable argument, as a form offers it.
type Input struct {
	Path        Path
	Notation    Notation
	Text        string   // its value now; empty if it is absent
	Choices     []string // the allowed values, if the schema lists them
	Required    bool
	Description string
	Format      string // the schema's, such as "email"
}

// Name is the argument's dotted path.
func (in Input) Name() string { return strings.Join(in.Path, ".") }

// EditableNames returns the dotted paths of the action's editable arguments.
func (p *Policy) EditableNames(name ActionName) []string {
	if a := p.action(name); a != nil && a.schema != nil {
		return a.Editable
	}
	return nil
}

// Inputs returns the editable arguments of an intent that the policy governs.
func (p *Policy) Inputs(intent Intent) []Input {
	args, _ := decodeTree(intent.Args) // they were read when the intent was drafted
	var inputs []Input
	for _, field := range p.action(intent.Action).editable {
		value, present := lookUp(args, field.path)
		in := Input{Path: field.path, Notation: field.shape.notation(value), Required: field.required && present}
		if present {
			in.Text = in.Notation.write(value)
		}
		if field.shape.kind == "boolean" {
			in.Choices = []string{"true", "false"}
		}
		for _, part := range field.shape.parts {
			in.Description = cmp.Or(in.Description, part.Description)
			if part.Format != nil {
				in.Format = part.Format.Name
			}
			if part.Enum != nil && in.Choices == nil && in.Notation != AsLines {
				for _, choice := range part.Enum.Values {
					in.Choices = append(in.Choices, in.Notation.write(choice))
				}
			}
		}
		inputs = append(inputs, in)
	}
	return inputs
}

func (s *shape) notation(value any) Notation {
	notALine := func(item any) bool {
		text, _ := item.(string)
		return text == "" || text != strings.TrimSpace(text) || strings.ContainsAny(text, "\r\n")
	}
	items, _ := value.([]any)
	switch {
	case s.kind == "string":
		return AsText
	case s.kind == "integer" || s.kind == "number":
		return AsNumber
	case s.kind == "array" && s.items != nil && s.items.kind == "string" && !slices.ContainsFunc(items, notALine):
		return AsLines
	default:
		return AsJSON
	}
}

func (n Notation) write(value any) string {
	if text, isText := value.(string); isText && n == AsText {
		return text
	}
	if items, isList := value.([]any); isList && n == AsLines {
		lines := make([]string, len(items))
		for i, item := range items {
			lines[i] = AsText.write(item)
		}
		return strings.Join(lines, "\n")
	}
	return string(mustCanonical(value))
}

// read returns the value that the text stands for, or what is wrong with it.
func (n Notation) read(text string) (value any, problem string) {
	switch n {
	case AsText:
		return text, ""
	case AsLines:
		items := []any{}
		for line := range strings.Lines(text) {
			if item := strings.TrimSpace(line); item != "" {
				items = append(items, item)
			}
		}
		return items, ""
	case AsNumber:
		return readJSON(text, "must be a number in plain digits, with no separator or symbol")
	default:
		return readJSON(text, "must be valid JSON")
	}
}

func readJSON(text, ifMalformed string) (value any, problem string) {
	if CheckJSON([]byte(text)) != nil {
		return nil, ifMalformed
	}
	if _, inexact := findInexactNumber([]byte(text)); inexact {
		return nil, "holds a number that cannot be kept exactly"
	}
	value, _ = decodeTree([]byte(text))
	return value, ""
}

// Edit is one argument's change. An absent value is empty.
type Edit struct {
	Path     Path           `json:"path"`
	Before   jsontext.Value `json:"before,omitzero"`
	After    jsontext.Value `json:"after,omitzero"`
	Readings EditReadings   `json:"readings,omitzero"`
}

// Entry is what a reviewer left in an input.
type Entry struct {
	Input
	Entered string
}

// ApplyEntries returns the arguments as edited, and what changed. Platforms trim what is typed, so an entry
// that differs only in the white space around it leaves its argument exactly as it was. An optional one
// that is emptied is removed. The error is an [*InvalidError].
func ApplyEntries(args jsontext.Value, entries []Entry) (jsontext.Value, []Edit, error) {
	tree, err := decodeTree(args)
	if err != nil {
		return nil, nil, err
	}
	var edits []Edit
	var faults []FieldFault
	for _, entry := range entries {
		if strings.TrimSpace(entry.Entered) == strings.TrimSpace(entry.Text) {
			continue
		}
		parent := containerOf(tree.(map[string]any), entry.Path)
		name := entry.Path[len(entry.Path)-1]
		edit := Edit{Path: entry.Path}
		if before, present := parent[name]; present {
			edit.Before = mustCanonical(before)
		}
		if strings.TrimSpace(entry.Entered) == "" && !entry.Required {
			delete(parent, name)
		} else if value, problem := entry.Notation.read(entry.Entered); problem != "" {
			faults = append(faults, FieldFault{argumentField(entry.Path), problem})
		} else {
			parent[name] = value
			edit.After = mustCanonical(value)
		}
		if !bytes.Equal(edit.Before, edit.After) {
			edits = append(edits, edit)
		}
	}
	if len(faults) > 0 {
		return nil, nil, &InvalidError{faults}
	}
	return mustCanonical(tree), edits, nil
}

// AsDrafted returns the edits with the values that the draft has. Those can differ from what was entered,
// because an emptied argument gets its default. Each side gets its currency, from the edited proposal's readings
// and from the draft's.
func (d *Draft) AsDrafted(edits []Edit, edited Readings) []Edit {
	args, _ := decodeTree(d.Intent.Args)
	for i, edit := range edits {
		edits[i] = edit.WithReadings(edited, d.Wording.Readings, false)
		if value, present := lookUp(args, edit.Path); present {
			edits[i].After = mustCanonical(value)
		}
	}
	return slices.DeleteFunc(edits, func(edit Edit) bool { return bytes.Equal(edit.Before, edit.After) })
}

// MaskEdits returns the edits without the values that are now secret.
func (s Secrets) MaskEdits(edits []Edit) []Edit {
	edits = slices.Clone(edits)
	for i, edit := range edits {
		edits[i].Readings = EditReadings{} // a currency may come from one of the secrets
		if _, secret := s.overlap(edit.Path); secret {
			edits[i].Before, edits[i].After = mustCanonical(Mask), mustCanonical(Mask)
		}
	}
	return edits
}
