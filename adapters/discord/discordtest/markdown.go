package discordtest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// reading is what a person would get from some markdown.
type reading struct {
	parts  []string
	quotes []string
	markup []string
	links  []string // those that may unfurl
}

func (r *reading) text() string {
	return strings.Join(slices.DeleteFunc(slices.Clone(r.parts), func(part string) bool { return part == "" }), "\n")
}

func readMessage(m messageBody) reading {
	var r reading
	r.read(m.Content)
	if m.Flags&flagSuppressEmbeds != 0 { // it hides the app's own embeds too
		r.links = nil
		return r
	}
	inContent := r.links
	for _, e := range m.Embeds {
		r.parts = append(r.parts, e.Author.Name)
		r.read(e.Title)
		r.read(e.Description)
		for _, field := range e.Fields {
			r.read(field.Name)
			r.read(field.Value)
		}
		r.parts = append(r.parts, e.Footer.Text)
	}
	r.links = inContent
	return r
}

func (r *reading) read(markdown string) { r.parts = append(r.parts, r.render(markdown, true)) }

// construct is a kind of markup.
type construct int

const (
	verbatim construct = iota
	emphasis
	disguise // hides text, or passes it off as more or less important
	maskedLink
	bareLink
	quote
	timestamp
)

// rule matches one construct at the start of some text. The first group is the construct, and the second its
// content; what the pattern matches after the first group stands in for a lookahead.
type rule struct {
	construct  construct
	startsLine bool
	pattern    *regexp.Regexp
}

const escapedOrPlain = `((?:\\[\s\S]|[^\\])+?)`

// rules follow simple-markdown, on which Discord's clients are built. The first that matches wins. Code
// spans are apart, because their delimiters have any length.
var rules = []rule{
	{quote, true, regexp.MustCompile(`^( *>>> ([\s\S]*))`)},
	{quote, true, regexp.MustCompile(`^(( *> .*(?:\n *> .*)*))`)},
	{disguise, true, regexp.MustCompile(`^( *(?:#{1,3}|-#) +(\S.*))`)},
	{verbatim, false, regexp.MustCompile("^(```(?:[\\w+.#-]+\\n)?\\n*([^\\n][\\s\\S]*?)\\n*```)")},
	{verbatim, false, regexp.MustCompile(`^(\\([^0-9A-Za-z\s]))`)},
	{timestamp, false, regexp.MustCompile(`^(<t:(-?\d{1,13})(?::[tTdDfFsSR])?>)`)},
	{verbatim, false, regexp.MustCompile(`^(<(https?://[^\s>]+)>)`)},
	{bareLink, false, regexp.MustCompile(`^((https?://[^\s<]+[^\s<.,:;"')\]]))`)},
	{maskedLink, false, regexp.MustCompile(
		`^(\[((?:\\[\s\S]|\[[^\]]*\]|[^\[\]\\])+)\]\(\s*(<?https?://[^\s)]+)(?:\s+"[^"]*")?\s*\))`)},
	{disguise, false, regexp.MustCompile(`^(\|\|([\s\S]+?)\|\|)`)},
	{emphasis, false, regexp.MustCompile(`^(\*\*` + escapedOrPlain + `\*\*)(?:[^*]|$)`)},
	{emphasis, false, regexp.MustCompile(`^(__` + escapedOrPlain + `__)(?:[^_]|$)`)},
	{emphasis, false, regexp.MustCompile(`^(~~` + escapedOrPlain + `~~)`)},
	{emphasis, false, regexp.MustCompile(`^(_((?:__|\\[\s\S]|[^\\_])+?)_)\b`)},
	{emphasis, false, regexp.MustCompile(
		`^(\*((?:\*\*|\\[\s\S]|[^\s*\\])(?:\s*(?:\*\*|\\[\s\S]|[^\s*\\]))*?)\*)(?:[^*]|$)`)},
}

var (
	quoteBar        = regexp.MustCompile(`(?m)^ *> `)
	backtickPadding = regexp.MustCompile("^ ( *`)|(` *) $")
)

func (r *reading) render(source string, startsLine bool) string {
	var text strings.Builder
	for source != "" {
		shown, length := r.renderFirst(source, startsLine)
		text.WriteString(shown)
		startsLine = source[length-1] == '\n'
		source = source[length:]
	}
	return text.String()
}

// renderFirst returns how the start of the source reads, and how many bytes of it that took.
func (r *reading) renderFirst(source string, startsLine bool) (shown string, length int) {
	for _, rule := range rules {
		if rule.startsLine && !startsLine {
			continue
		}
		if match := rule.pattern.FindStringSubmatch(source); match != nil {
			return r.renderMatch(rule.construct, match), len(match[1])
		}
	}
	if content, length := codeSpan(source); length > 0 {
		return content, length
	}
	return source[:1], 1
}

func (r *reading) renderMatch(c construct, match []string) string {
	whole, content := match[1], match[2]
	switch c {
	case emphasis:
		return r.render(content, false)
	case maskedLink:
		if address := match[3]; !strings.HasPrefix(address, "<") {
			r.links = append(r.links, address)
		}
		fallthrough
	case disguise:
		r.markup = append(r.markup, whole)
		return r.render(content, false)
	case bareLink:
		r.links = append(r.links, content)
	case quote:
		if content == whole {
			content = quoteBar.ReplaceAllString(content, "")
		}
		content = r.render(content, true)
		r.quotes = append(r.quotes, content)
	case timestamp:
		seconds, _ := strconv.ParseInt(content, 10, 64) // the pattern allows nothing else
		return time.Unix(seconds, 0).UTC().Format(time.DateTime + " MST")
	case verbatim:
	}
	return content
}

// codeSpan reads up to the next run of as many backticks as the source starts with, or failing that fewer.
func codeSpan(source string) (content string, length int) {
	opening := len(source) - len(strings.TrimLeft(source, "`"))
	for width := opening; width > 0; width-- {
		for at, run := opening, 0; at <= len(source); at++ {
			switch {
			case at < len(source) && source[at] == '`':
				run++
			case run == width:
				return backtickPadding.ReplaceAllString(source[width:at-width], "$1$2"), at
			default:
				run = 0
			}
		}
	}
	return "", 0
}
