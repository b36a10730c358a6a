package discord

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/countersign-bot/countersign/bot/card"
)

var (
	// liveWord matches a word that Discord could turn into a link or a mention even when it is escaped.
	liveWord = regexp.MustCompile(`(?i)\S*(?:://|@\S|<\S|www\.|discord(?:app)?\.\w)\S*`)
	// inlineMarkup matches what formats anywhere. A colon before a word could begin an emoji's name.
	inlineMarkup = regexp.MustCompile("[\\\\*_~`|\\[\\]<]|:\\b")
	// lineMarkup matches what formats at the start of a line: lists, headings, small print and quotes.
	lineMarkup = regexp.MustCompile(`(?m)^( *)(?:([-+#>])|(\d+)(\.))`)
	// fenceRun matches the backticks that would close a box.
	fenceRun = regexp.MustCompile("`{3,}")

	spellBackticks = strings.NewReplacer("`", card.Spell('`'))
	escapeURL      = strings.NewReplacer("(", "%28", ")", "%29", "<", "%3C", ">", "%3E", " ", "%20")
)

// inline writes text as markdown in which nothing but its own styles take effect.
func inline(text card.Text) string {
	var m markdown
	for _, span := range text {
		switch span.Style {
		case card.Strong:
			m.prose(span.Text, "**")
		case card.Muted:
			m.prose(span.Text, "*")
		case card.Literal:
			m.code(span.Text)
		case card.Moment:
			fmt.Fprintf(&m, "<t:%[1]d:f> (<t:%[1]d:R>)", span.Time.Unix())
		case card.Link:
			m.link(span.Text, span.URL)
		default:
			m.prose(span.Text, "")
		}
	}
	return m.String()
}

type markdown struct{ strings.Builder }

// prose keeps code outside the emphasis, which an asterisk in the code could otherwise end.
func (m *markdown) prose(text, emphasis string) {
	done := 0
	for _, word := range liveWord.FindAllStringIndex(text, -1) {
		m.emphasised(text[done:word[0]], emphasis)
		m.code(text[word[0]:word[1]])
		done = word[1]
	}
	m.emphasised(text[done:], emphasis)
}

// emphasised keeps white space outside the emphasis, as markdown requires.
func (m *markdown) emphasised(text, emphasis string) {
	words := strings.TrimSpace(text)
	if words == "" {
		m.WriteString(text)
		return
	}
	before, after, _ := strings.Cut(text, words)
	m.WriteString(before)
	m.enclose(escape(words), emphasis)
	m.WriteString(after)
}

func (m *markdown) code(text string) { m.enclose(spellBackticks.Replace(text), "`") }

// enclose wraps markup in a mark. A zero-width space separates it from the same mark just before, since the two
// would otherwise read as one longer mark.
func (m *markdown) enclose(markup, mark string) {
	if mark != "" && strings.HasSuffix(m.String(), mark[:1]) {
		m.WriteString("\u200b")
	}
	m.WriteString(mark + markup + mark)
}

func (m *markdown) link(label, address string) {
	if liveWord.MatchString(label) { // Discord will not mask one address as another
		fmt.Fprintf(m, "<%s>", escapeURL.Replace(address))
		return
	}
	fmt.Fprintf(m, "[%s](%s)", escape(label), escapeURL.Replace(address))
}

func escape(text string) string {
	return lineMarkup.ReplaceAllString(inlineMarkup.ReplaceAllString(text, `\$0`), `$1$3\$2$4`)
}
