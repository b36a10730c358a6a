// Package card describes what people see, once for every platform: cards, their buttons, and the forms
// that buttons open.
//
// Every string here is literal text whose invisible characters are already spelt out. An adapter chooses
// the layout and makes sure that nothing is read as markup. It adds no wording and never shortens a value.
package card

import (
	"strings"
	"time"

	"github.com/countersign-bot/countersign/policy"
)

// Card is one message: a proposal in its current state, a notice, or a private reply.
type Card struct {
	// Key tells this message from every other in its channel, so that it can be found after a post whose
	// reply was lost. A proposal's card has the proposal's id.
	Key   string
	Title string // one line of any length; it may hold an agent's text
	Tone  Tone
	// Status says in a few words where things stand, such as "Needs approval". It goes with the tone.
	Status string
	// Tags are a few words each, shown beside the status: the tier, and whether it can be undone.
	Tags     []string
	Sections []Section
	Buttons  []Button
	Footer   Text // small print
	// Files hold what does not fit on the card: decoded attachments, and the full text of an excerpt. Posting or
	// updating a card never sends them. There are at most MaxFiles, of MaxFileBytes together.
	Files []File
	// Mentions are the platform's ids of at most 20 people whom posting the message notifies, and GroupMentions
	// those of user groups or roles. Nothing else in a card may notify anyone.
	Mentions, GroupMentions []string
	// Items summarise the proposals on a shared card, for a page to link to. Chat leaves them out.
	Items []Card
	// Successor is the proposal that has taken this one's place, if any.
	Successor policy.ID
}

// The most that every platform takes with one message.
const (
	MaxFiles     = 10
	MaxFileBytes = 8 << 20
)

// File is shown with a card. Its name is ASCII letters, digits and dashes, with an extension; its content
// is an agent's, and may be empty.
type File struct {
	Name string
	Data []byte
}

// Tone is a card's colour and icon.
type Tone string

// The tones.
const (
	Waiting Tone = "waiting"
	Running Tone = "running"
	Success Tone = "success"
	Failure Tone = "failure"
	Warning Tone = "warning"
	Neutral Tone = "neutral"
)

// Emoji stands for the tone where there is no colour.
func (t Tone) Emoji() string { return emojis[t] }

var emojis = map[Tone]string{
	Waiting: "🟡",
	Running: "🔵",
	Success: "✅",
	Failure: "⛔",
	Warning: "⚠️",
	Neutral: "⚪",
}

// Section is a group of rows, set apart from its neighbours.
type Section struct {
	Heading string // may be empty
	// Unverified sections hold an agent's own words, and must not look like the rest of the card.
	Unverified bool
	// Bulk sections hold what an agent sent, which can be of any size. An excerpt shortens only these.
	Bulk bool
	// Folded marks detail that few readers need. [Card.Fitted] puts it in the place of the rows, and a page lets the
	// reader open them.
	Folded Text
	Rows   []Row
}

// Row is a line, "Label: Text", with Block below it. Any of the three may be empty.
type Row struct {
	Label string // may hold an agent's text, such as the name of an argument
	Text  Text
	// Block is a long or multi-line value. It is shown whole, in a box that its content cannot escape.
	Block string
	// Diff is set if Block is a unified diff, whose lines a platform may colour. [Row.DiffLines] takes it apart.
	Diff bool
	// Table is set if Block has columns, so that its lines had better not wrap.
	Table bool
}

// Text is one line of prose.
type Text []Span

// Span is a run of text in one style.
type Span struct {
	Style Style
	// Text is never empty. For a moment or a link, it is the fallback on a platform that cannot render one.
	Text string
	Time time.Time // for Moment
	URL  string    // for Link
	// Proposal is set if the span names a proposal or a shared card, which a page then links to.
	Proposal policy.ID
}

// Style says what a span is.
type Style string

// The styles.
const (
	Plain   Style = "plain"
	Strong  Style = "strong"
	Muted   Style = "muted"
	Literal Style = "literal" // an exact value, in a fixed-width face, whose start and end can be seen
	Moment  Style = "moment"  // a time, in the reader's zone
	Link    Style = "link"    // an address on a host that the operator chose, never one from an agent
)

// String returns the text without its styles.
func (t Text) String() string {
	var b strings.Builder
	for _, span := range t {
		b.WriteString(span.Text)
	}
	return b.String()
}

// Button asks for something to be done to a proposal.
type Button struct {
	Label    string // at most MaxButtonLabel UTF-16 units
	Emphasis Emphasis
	Token    Token
}

// MaxButtonLabel is the longest label that every platform shows whole.
const MaxButtonLabel = policy.MaxLabel

// Emphasis is a button's colour.
type Emphasis string

// The emphases.
const (
	Primary   Emphasis = "primary"
	Danger    Emphasis = "danger"
	Secondary Emphasis = "secondary"
)

// Form is what a button opens when the decision needs more than a click.
type Form struct {
	Token  Token   // sent back with the values
	Title  string  // at most 24 characters
	Submit string  // at most 24 characters
	Intro  Text    // what is being decided; at most 300 characters, or 1,800 for the bounds of a grant
	Fields []Field // in chat, at most four
}

// Field is one input of a form: a choice if it has choices, and otherwise text.
type Field struct {
	Name      FieldName
	Label     string // at most 45 characters
	Optional  bool
	Choices   []Choice // at most 25
	MaxLength int      // of text; in chat at most 3,000, and on the console zero for no limit
	Initial   string   // the text, or the chosen value, that the field starts with; exactly as it is, never escaped
	Hint      string   // at most 100 characters; may be empty
	OneLine   bool     // text that holds no line break
	Keyboard  Keyboard // the one that suits the text; may be empty
}

// Keyboard is a kind of on-screen keyboard.
type Keyboard string

// The keyboards, under their names in HTML.
const (
	DecimalKeyboard Keyboard = "decimal"
	EmailKeyboard   Keyboard = "email"
	URLKeyboard     Keyboard = "url"
)

// FieldName keys a field's value and its error: up to 40 ASCII letters, digits and underscores.
type FieldName string

// The fields of the decision form.
const (
	ReasonField  FieldName = "reason_code"
	CommentField FieldName = "comment"
)

// Choice is one option of a field.
type Choice struct {
	Value string // at most 100 characters
	Label string // at most MaxButtonLabel UTF-16 units
}
