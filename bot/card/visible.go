package card

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Visible returns text as one line, with each character that cannot be seen, or that changes how its
// neighbours look, spelt out as ⟦U+202E⟧.
func Visible(text string) string { return spellOut(text, false) }

// visibleBlock is Visible for a value that keeps its line breaks and tabs.
func visibleBlock(text string) string { return spellOut(text, true) }

func spellOut(text string, multiline bool) string {
	var out strings.Builder
	var previous rune
	copied := 0
	for i, r := range text {
		var replacement string
		switch {
		case r > ' ' && r < unicode.MaxASCII:
		case r == ' ' || (multiline && (r == '\n' || r == '\t')):
			if i == 0 || i+1 == len(text) { // where platforms trim white space
				replacement = Spell(r)
			}
		case r == '\ufe0f' && unicode.Is(unicode.So, previous): // only asks for the emoji in colour
		case hidden(r):
			replacement = Spell(r)
		case r == utf8.RuneError: // it may stand for a byte that is not UTF-8
			replacement = string(r)
		}
		previous = r
		if replacement != "" {
			_, size := utf8.DecodeRuneInString(text[i:])
			out.WriteString(text[copied:i] + replacement)
			copied = i + size
		}
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

// VisibleJSON returns the same JSON with each hidden character as an escape, so that a terminal obeys none.
func VisibleJSON(text []byte) []byte {
	out := make([]byte, 0, len(text))
	for _, r := range string(text) {
		if r < unicode.MaxASCII || !hidden(r) { // JSON has escaped the others of ASCII
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}

// Spell writes a character as its code point. An adapter may use it for one that its markup cannot hold.
func Spell(r rune) string { return fmt.Sprintf("⟦U+%04X⟧", r) }

func hidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == unicode.MaxASCII
	}
	return r == '⟦' || // so that an escape cannot be forged
		r == '\u2800' || // the blank Braille pattern
		!unicode.IsPrint(r) || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// mixesAlphabets reports whether a word has Latin letters beside the Cyrillic or Greek ones that pass for them.
func mixesAlphabets(text string) bool {
	latin, lookAlike := false, false
	for _, r := range text {
		switch {
		case !unicode.IsLetter(r):
			latin, lookAlike = false, false
		case r < utf8.RuneSelf:
			latin = true
		case unicode.In(r, unicode.Cyrillic, unicode.Greek):
			lookAlike = true
		}
		if latin && lookAlike {
			return true
		}
	}
	return false
}

// Width is the length of text in UTF-16 units, the strictest way in which a platform might count.
func Width(text string) (units int) {
	for _, r := range text {
		units += utf16.RuneLen(r)
	}
	return units
}

// clip shortens wording, never a value, to a number of UTF-16 units.
func clip(text string, limit int) string {
	units, cut := 0, 0
	for i, r := range text {
		if units < limit {
			cut = i
		}
		units += utf16.RuneLen(r)
		if units > limit {
			return text[:cut] + "…"
		}
	}
	return text
}
