package card

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"github.com/aymanbagabas/go-udiff/lcs"
)

// No text can forge these marks, since its own ⟦ is spelt out.
const (
	removedStart, removedEnd = "⟦-", "-⟧"
	addedStart, addedEnd     = "⟦+", "+⟧"
	skipped                  = "⟦…⟧"
)

const (
	// shortLine is the longest line, in bytes, in which a change is found without marks.
	shortLine = 40
	// contextWords is how many words, spaces and signs are kept on each side of a change.
	contextWords = 16
)

// difference starts each line with - or +, or with a dot if it stays. In long lines it marks the words that
// changed, and skips those that are far from any change. Nothing that changed is left out.
func difference(before, after string) string {
	plainBefore, crlfBefore := withoutCRLF(before)
	plainAfter, crlfAfter := withoutCRLF(after)
	if crlfBefore && crlfAfter {
		before = plainBefore
		after = plainAfter
	}

	unified := udiff.Unified("", "", diffable(before), diffable(after))
	_, hunks, _ := strings.Cut(unified, "@@\n") // the file names and the first hunk's head say nothing
	var lines, removed, added []string
	endChange := func() {
		removed, added = markWords(removed, added)
		lines = append(lines, signed("- ", removed)...)
		lines = append(lines, signed("+ ", added)...)
		removed = nil
		added = nil
	}
	for line := range strings.Lines(hunks) {
		switch text := strings.TrimSuffix(line[1:], "\n"); line[0] {
		case '-':
			removed = append(removed, text)
		case '+':
			added = append(added, text)
		case '@':
			endChange()
			lines = append(lines, "…")
		default:
			endChange()
			lines = append(lines, "· "+abridged(words(text), contextWords, contextWords))
		}
	}
	endChange()
	return strings.TrimRight(strings.Join(lines, "\n"), " ")
}

// diffable also spells out ⟧, so that no text can close a mark early.
func diffable(text string) string {
	parts := strings.Split(visibleBlock(text), "⟦")
	for i, part := range parts {
		escape := 0
		if i > 0 {
			escape = strings.Index(part, "⟧") + len("⟧")
		}
		parts[i] = part[:escape] + strings.ReplaceAll(part[escape:], "⟧", Spell('⟧'))
	}
	return strings.Join(parts, "⟦") + "\n"
}

func signed(sign string, lines []string) []string {
	out := make([]string, len(lines))
	for i, line := range lines {
		out[i] = sign + line
	}
	return out
}

// markWords compares lines with those that replace them. It leaves them alone if they are short, or if they
// have too little in common for marks to help.
func markWords(removed, added []string) (markedRemoved, markedAdded []string) {
	isLong := func(line string) bool { return len(line) > shortLine }
	if len(removed) == 0 || len(added) == 0 || !slices.ContainsFunc(slices.Concat(removed, added), isLong) {
		return removed, added
	}
	before := words(strings.Join(removed, "\n"))
	after := words(strings.Join(added, "\n"))
	changes := joinNeighbours(lcs.DiffLines(before, after))
	shared := len(before)
	for _, change := range changes {
		shared -= change.End - change.Start
	}
	if shared < min(len(before), len(after))/2 {
		return removed, added
	}

	var minus, plus strings.Builder
	done := 0
	keepUntil := func(end, head, tail int) {
		kept := abridged(before[done:end], head, tail)
		minus.WriteString(kept)
		plus.WriteString(kept)
	}
	for i, change := range changes {
		head := contextWords
		if i == 0 {
			head = 0
		}
		keepUntil(change.Start, head, contextWords)
		minus.WriteString(marked(before[change.Start:change.End], removedStart, removedEnd))
		plus.WriteString(marked(after[change.ReplStart:change.ReplEnd], addedStart, addedEnd))
		done = change.End
	}
	keepUntil(len(before), contextWords, 0)
	return strings.Split(minus.String(), "\n"), strings.Split(plus.String(), "\n")
}

// joinNeighbours makes one change of those that only a space or a word separates.
func joinNeighbours(changes []lcs.Diff) (joined []lcs.Diff) {
	for _, change := range changes {
		if last := len(joined) - 1; last >= 0 && change.Start-joined[last].End <= 1 {
			joined[last].End = change.End
			joined[last].ReplEnd = change.ReplEnd
		} else {
			joined = append(joined, change)
		}
	}
	return joined
}

// marked puts each line of the words between the marks.
func marked(words []string, start, end string) string {
	lines := strings.Split(strings.Join(words, ""), "\n")
	for i, line := range lines {
		if line != "" {
			lines[i] = start + line + end
		}
	}
	return strings.Join(lines, "\n")
}

// abridged keeps that many of the first and last words, unless there are few between them.
func abridged(words []string, head, tail int) string {
	if len(words) <= head+tail+contextWords {
		return strings.Join(words, "")
	}
	return strings.Join(words[:head], "") + skipped + strings.Join(words[len(words)-tail:], "")
}

// words splits visible text into words, escapes and single other characters. Joined, they are the text.
func words(text string) (all []string) {
	for text != "" {
		first, end := utf8.DecodeRuneInString(text)
		switch {
		case first == '⟦':
			end = max(end, strings.Index(text, "⟧")+len("⟧"))
		case isInWord(first):
			end = len(text) - len(strings.TrimLeftFunc(text, isInWord))
		}
		all = append(all, text[:end])
		text = text[end:]
	}
	return all
}

// isInWord is false for scripts that put no space between words, which are compared by character.
func isInWord(r rune) bool {
	if r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
		return false
	}
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// DiffLine is one line of a difference.
type DiffLine struct {
	// Sign is the line's first character, such as + or -.
	Sign  string
	Parts []DiffPart
}

// DiffPart is a run of a line, without the marks that chat shows.
type DiffPart struct {
	Text    string
	Changed bool
	// Skipped is set if Text stands for words that did not change.
	Skipped bool
}

// DiffLines takes the row's difference apart, for a page that can show changed words in colour.
func (r Row) DiffLines() (lines []DiffLine) {
	for line := range strings.Lines(r.Block) {
		sign, _ := utf8.DecodeRuneInString(line)
		lines = append(lines, DiffLine{Sign: string(sign), Parts: diffParts(line)})
	}
	return lines
}

func diffParts(line string) (parts []DiffPart) {
	for _, match := range diffMarks.FindAllStringSubmatch(line, -1) {
		switch changed := match[1] + match[2]; {
		case changed != "":
			parts = append(parts, DiffPart{Text: changed, Changed: true})
		case match[0] == skipped:
			parts = append(parts, DiffPart{Text: "…", Skipped: true})
		default:
			parts = append(parts, DiffPart{Text: match[0]})
		}
	}
	return parts
}

// diffMarks matches removed words, added words, a skip, or else unmarked text.
var diffMarks = regexp.MustCompile(`⟦-(.+?)-⟧|⟦\+(.+?)\+⟧|⟦…⟧|⟦?[^⟦]+|⟦`)
