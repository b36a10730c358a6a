package shell

import "strings"

// certainty says how much is known of a word's text.
type certainty int

const (
	exact certainty = iota
	// matching means that the text is a glob which the word matches.
	matching
	// starting means that the word starts with the text, which may be empty.
	starting
)

// maxWord is the longest text that is kept whole. `a=$a$a` doubles it each time.
const maxWord = 8 << 10

// word is what is known of one argument, or of a variable's value.
type word struct {
	text string
	kind certainty
	// many is set if it may turn into several words, or none.
	many bool
	// numeric is set for a number that is not known.
	numeric bool
	// source is how it was written, if it is not exact.
	source string
}

func literal(text string) word { return word{text: text} }

func unresolved() word { return word{kind: starting} }

// anyName stands for one plain word, such as a commit's id. It is no flag, and leads out of no folder.
func anyName() word { return word{text: "*", kind: matching} }

func anyNumber() word { return word{text: "*", kind: matching, numeric: true} }

func (w word) String() string {
	if w.source != "" {
		return w.source
	}
	if w.kind == starting {
		return w.text + "…"
	}
	return w.text
}

func (w word) single() word {
	w.many = false
	return w
}

func (w word) is(text string) bool { return w.kind == exact && w.text == text }

func (w word) isNumber() bool { return w.numeric || (w.kind == exact && isDigits(w.text)) }

// mayHideFlags reports whether it could turn into flags that the text does not show.
func (w word) mayHideFlags() bool { return w.kind == starting && (w.many || w.text == "") }

// followedBy joins two parts of one word.
func (w word) followedBy(next word) word {
	if w == (word{}) {
		return next
	}
	joined := word{text: w.text, kind: max(w.kind, next.kind), many: w.many || next.many}
	if w.kind != starting {
		joined.text += next.text
	}
	if len(joined.text) > maxWord {
		joined.text = joined.text[:maxWord]
		joined.kind = starting
	}
	return joined
}

// after returns the word without its first n bytes.
func (w word) after(n int) word {
	return word{text: w.text[n:], kind: w.kind, source: w.source}
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// substitute puts the values where the placeholder stands, as `xargs -I` and `find -exec` do.
func substitute(words []word, placeholder string, values []word) (result []word) {
	for _, w := range words {
		before, _, found := strings.Cut(w.text, placeholder)
		switch {
		case w.is(placeholder):
			result = append(result, values...)
		case found:
			result = append(result, word{text: before, kind: starting, many: w.many, source: w.String()})
		default:
			result = append(result, w)
		}
	}
	return result
}
