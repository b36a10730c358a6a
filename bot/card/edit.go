package card

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// What a form holds on every chat platform.
const (
	maxFields    = 4 // beside its introduction
	maxFieldText = 3000
	maxFieldName = 45
	maxHint      = 100
	maxChoices   = 25
)

func (b Builder) editButtons(p store.Proposal) (buttons []Button) {
	names := b.Policy.EditableNames(p.Action)
	perForm := fieldsPerForm(b.ForPages)
	for page := range slices.Chunk(names, perForm) {
		label := "Edit"
		if len(names) > perForm {
			label = clip("Edit "+Visible(strings.Join(page, ", ")), maxFieldName)
		}
		request := Request{Verb: Edit, Proposal: p.ID, Digest: p.Digest, Which: len(buttons)}
		buttons = append(buttons, Button{label, Secondary, request.Token()})
	}
	return buttons
}

func fieldsPerForm(onPage bool) int {
	if onPage {
		return math.MaxInt
	}
	return maxFields
}

// Editor is the form for one page of a proposal's editable arguments, on one platform.
type Editor struct {
	Form   *Form
	inputs map[FieldName]policy.Input
	// Withheld names the arguments that this platform's form could not hold unchanged.
	Withheld []string
}

// Editor returns the form that an Edit button opens. It may have no fields.
func (b Builder) Editor(request Request, p store.Proposal, intent policy.Intent, on policy.Platform) Editor {
	e := Editor{
		Form:   &Form{Token: request.Token(), Title: "Edit", Submit: "Propose the change"},
		inputs: map[FieldName]policy.Input{},
	}
	for i, in := range b.Policy.Inputs(intent) {
		if i/fieldsPerForm(on == policy.Console) != request.Which {
			continue
		}
		// A text box would drop or change control characters, and chat cuts long text short.
		text, _ := withoutCRLF(in.Text)
		if strings.ContainsFunc(text, isUneditable) || (on != policy.Console && Width(text) >= maxFieldText) {
			e.Withheld = append(e.Withheld, Brief(in.Name()))
			continue
		}
		field := editField(in, p.Wording)
		field.Initial = text
		field.Name = FieldName("arg_" + strconv.Itoa(i))
		if on != policy.Console {
			field.MaxLength = maxFieldText
		}
		e.Form.Fields = append(e.Form.Fields, field)
		e.inputs[field.Name] = in
	}
	e.Form.Intro = prose(plain("Your change becomes a new proposal, which is checked and approved from the start."))
	if len(e.Withheld) > 0 {
		withheld := clip(strings.Join(e.Withheld, ", "), maxHint)
		e.Form.Intro = append(e.Form.Intro, strong(" Not shown, and left unchanged: "+withheld+"."))
	}
	return e
}

func isUneditable(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }

var notationHints = map[policy.Notation]string{policy.AsLines: "One on each line", policy.AsJSON: "In JSON"}

// oneLineFormats are the formats of JSON Schema whose values hold no line break.
var oneLineFormats = []string{
	"email", "idn-email", "uri", "uri-reference", "iri", "hostname", "ipv4", "ipv6", "uuid",
	"date", "time", "date-time", "duration",
}

func isOneLine(in policy.Input) bool {
	if in.Notation == policy.AsText {
		return slices.Contains(oneLineFormats, in.Format) && !strings.Contains(in.Text, "\n")
	}
	return in.Notation == policy.AsNumber
}

func keyboardFor(in policy.Input) Keyboard {
	switch {
	case in.Notation == policy.AsNumber && !strings.HasPrefix(in.Text, "-"): // some have no minus key
		return DecimalKeyboard
	case in.Format == "email", in.Format == "idn-email":
		return EmailKeyboard
	case in.Format == "uri", in.Format == "iri":
		return URLKeyboard
	default:
		return ""
	}
}

func editField(in policy.Input, wording policy.Wording) Field {
	field := Field{
		Label:    clip(Visible(in.Name()), maxFieldName),
		Optional: !in.Required || strings.TrimSpace(in.Text) == "",
		Hint:     clip(Visible(cmp.Or(in.Description, notationHints[in.Notation])), maxHint),
		OneLine:  isOneLine(in),
		Keyboard: keyboardFor(in),
	}
	if reading := readingOf(in.Path, false, wording).Text; reading != "" {
		field.Hint = clip(fmt.Sprintf("In minor units: %s is %s", in.Text, Visible(reading)), maxHint)
	}
	unfit := func(choice string) bool {
		return choice == "" || Visible(choice) != choice || Width(choice) > MaxButtonLabel
	}
	if len(in.Choices) > 0 && len(in.Choices) <= maxChoices && !slices.ContainsFunc(in.Choices, unfit) {
		field.Hint = clip(Visible(in.Description), maxHint)
		for _, choice := range in.Choices {
			field.Choices = append(field.Choices, Choice{choice, choice})
		}
	}
	return field
}

// Entries returns the value of each field, and the faults by field. A field that was not sent is unchanged.
func (e Editor) Entries(values map[FieldName]string) (entries []policy.Entry, faults map[FieldName]string) {
	faults = map[FieldName]string{}
	for _, field := range e.Form.Fields {
		text, sent := values[field.Name]
		if !sent {
			continue
		}
		text = strings.ToValidUTF8(strings.ReplaceAll(text, "\r\n", "\n"), "\ufffd")
		if field.MaxLength > 0 && Width(text) >= field.MaxLength { // a text box silently truncates a paste
			faults[field.Name] = "This fills the box, and may have been cut short. " +
				"Shorten it, or edit it in the console."
		}
		in := e.inputs[field.Name]
		if _, hadCRLF := withoutCRLF(in.Text); hadCRLF {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		entries = append(entries, policy.Entry{Input: in, Entered: text})
	}
	return entries, faults
}

// Faults assigns each fault of an error to its field. A fault that has no field goes to the first one.
func (e Editor) Faults(err error) map[FieldName]string {
	first := e.Form.Fields[0].Name
	invalid, ok := errors.AsType[*policy.InvalidError](err)
	if !ok {
		text := capitalize(strings.TrimSuffix(err.Error(), ".") + ".")
		return map[FieldName]string{first: clip(Visible(text), maxTitle)}
	}
	faults := map[FieldName]string{}
	for _, fault := range invalid.Faults {
		at := first
		argument := strings.TrimPrefix(fault.Field, "args.")
		for name, in := range e.inputs {
			if isWithin(argument, in.Name()) {
				at = name
			}
		}
		faults[at] = clip(strings.TrimSpace(faults[at]+" "+Visible(argument+" "+fault.Problem+".")), maxTitle)
	}
	return faults
}

// isWithin reports whether a path names the argument, or something inside it.
func isWithin(path, argument string) bool {
	rest, found := strings.CutPrefix(path, argument)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// EditedNames lists the arguments that an amendment changed.
func EditedNames(amendment store.Amendment) string {
	names := make([]string, len(amendment.Edits))
	for i, edit := range amendment.Edits {
		names[i] = strings.Join(edit.Path, ".")
	}
	return clip(strings.Join(names, ", "), maxHint)
}

// amendmentRows show what each editor changed: short values side by side, and long ones as a difference.
func amendmentRows(p store.Proposal) (rows []Row) {
	for _, amendment := range p.Amendments {
		for _, edit := range amendment.Edits {
			rows = append(rows, changeRow(edit, "changed by "+Brief(amendment.By.Name)))
		}
	}
	return rows
}

// changeRow shows an edit by its own readings: "$12.50 → $10.00", and then the exact values.
func changeRow(edit policy.Edit, note string) Row {
	row := Row{Label: Visible(strings.Join(edit.Path, "."))}
	before := sideOf(edit.Before, edit.Readings.Before)
	after := sideOf(edit.After, edit.Readings.After)
	if before.text != after.text && (before.isLong() || after.isLong()) {
		row.Text = prose(muted(note))
		row.Block = difference(before.text, after.text)
		row.Diff = true
		return row
	}
	row.Text = prose(before.span(), plain(" → "), after.span())
	if before.money != "" || after.money != "" {
		row.Text = append(row.Text, plain(" ("), before.exactSpan(), plain(" → "), after.exactSpan(), plain(")"))
	}
	if note != "" {
		row.Text = append(row.Text, muted(" "+note))
	}
	return row
}

// side is the value before or after an edit.
type side struct {
	absent bool
	text   string
	// money is set if the whole value is an amount. The amounts inside a list or an object are formatted in text.
	money string
}

func sideOf(value jsontext.Value, readings policy.Readings) side {
	s := side{absent: len(value) == 0, text: string(value)}
	switch value.Kind() {
	case '"':
		_ = json.Unmarshal(value, &s.text) // it is canonical JSON
	case '{', '[':
		if value.Kind() == '{' || len(value) > maxInline { // one part on each line, for a difference by part
			value = value.Clone()
			_ = value.Indent(jsontext.WithIndent("  "))
		}
		s.text = readings.Rewrite(value, moneyAndExact)
	default:
		s.money = readings.At(nil, false).Format(s.text)
	}
	return s
}

func moneyAndExact(money, exact string) string { return money + " (" + exact + ")" }

func (s side) isLong() bool { return len(s.text) > maxInline || strings.Contains(s.text, "\n") }

func (s side) span() Span {
	if s.money != "" {
		return strong(Visible(s.money))
	}
	return s.exactSpan()
}

func (s side) exactSpan() Span {
	switch {
	case s.absent:
		return muted("nothing")
	case s.text == "":
		return muted("empty text")
	default:
		return literal(s.text)
	}
}
