// Package shell says what a Bash command would do, without running it.
//
// It works from a table of what is known to be harmless. Whatever the table does not list, and whatever cannot be
// told from the text alone, has the effect [Unknown]. The package reads no file, so it cannot see symbolic links, or
// what a script holds.
package shell

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// Effect is the most that a command can do.
type Effect string

// The effects.
const (
	Read    Effect = "read"
	Write   Effect = "write"
	Run     Effect = "run" // the project's own code
	Unknown Effect = "unknown"
	Discard Effect = "discard"
	Remote  Effect = "remote"
)

// Effects lists them from the mildest. Where several apply to one command, the last counts.
var Effects = []Effect{Read, Write, Run, Unknown, Discard, Remote}

func (e Effect) rank() int { return slices.Index(Effects, e) }

// DecodeYAML implements [yamlfile.Decoder].
func (e *Effect) DecodeYAML(at yamlfile.Place) { yamlfile.OneOf(at, e, "effect", Effects...) }

var usualReasons = map[Effect]string{
	Read:    "it only reads",
	Write:   "it changes files",
	Run:     "it runs the project's code",
	Unknown: "what it does is not known",
	Discard: "it can throw work away for good",
	Remote:  "it reaches another machine",
}

// Command is one simple command.
type Command struct {
	// Argv holds its words without their quotes. A word that cannot be resolved stays as it was written.
	Argv []string
	// Text is how it was written, cut to one short line.
	Text   string
	Effect Effect
	// Why is a clause that explains the effect.
	Why string
	// Reads and Writes are absolute paths. They may be globs, and /** at the end means all that is below.
	Reads, Writes []string

	// runs are the files whose content it executes, and fills those whose content it sets.
	runs, fills []string
}

// raise gives the command that effect, unless it has one at least as grave.
func (c *Command) raise(effect Effect, why string) {
	if effect.rank() > c.Effect.rank() {
		c.Effect = effect
		c.Why = cmp.Or(why, usualReasons[effect])
	}
}

func (c *Command) doubt(format string, args ...any) { c.raise(Unknown, fmt.Sprintf(format, args...)) }

// Place says where a command would run.
type Place struct {
	Dir string
	// Project is the folder whose scripts count as [Run]. It defaults to Dir.
	Project string
	// Home is the user's home folder. Without it, paths in that folder start with ~.
	Home string
}

// Longer or more intricate text is [Unknown].
const (
	MaxLength = 64 << 10
	// MaxSteps bounds the statements and words that are looked at, in all rounds of all loops.
	MaxSteps = 5000
)

// Parse returns every command in the text, in the order in which they are written.
func (t *Table) Parse(text string, place Place) []Command {
	w := newWalker(t, place)
	w.script(text, w.start())
	return w.finish(text)
}

// ParseArgv is Parse for a program and its arguments, which no shell reads.
func (t *Table) ParseArgv(argv []string, place Place) []Command {
	w := newWalker(t, place)
	words := make([]word, len(argv))
	for i, text := range argv {
		words[i] = literal(text)
	}
	w.invokeWrapped(words, w.start())
	return w.finish(strings.Join(argv, " "))
}

// finish makes the checks that span commands, and drops the repeats that loops leave.
func (w *walker) finish(text string) []Command {
	w.checkWrittenScripts()
	if w.steps > MaxSteps {
		return []Command{{Text: brief(text), Effect: Unknown, Why: "it is too intricate to check"}}
	}
	var commands []Command
	seen := map[string]bool{}
	for _, c := range w.commands {
		c.runs, c.fills = nil, nil
		isEmpty := len(c.Argv) == 0 && len(c.Reads) == 0 && c.Effect == Read
		if key := fmt.Sprintf("%q", *c); !isEmpty && !seen[key] {
			seen[key] = true
			commands = append(commands, *c)
		}
	}
	return commands
}

// checkWrittenScripts doubts code that the text itself may have chosen.
func (w *walker) checkWrittenScripts() {
	const pairsPerStep = 16
	var filled [][]string
	for _, c := range w.commands {
		for _, file := range c.fills {
			filled = append(filled, segments(file))
		}
	}
	isFilled := func(file string) bool { return isAmong(segments(file), filled) }
	for _, c := range w.commands {
		if len(filled) > 0 && w.spend(len(c.runs)*len(filled)/pairsPerStep) && slices.ContainsFunc(c.runs, isFilled) {
			c.doubt("it runs a file that the same command writes")
		}
	}
}

// brief cuts text down to one short line.
func brief(text string) string {
	const most = 100
	line, _, hasMore := strings.Cut(strings.ReplaceAll(text[:min(len(text), 8*most)], "\\\n", ""), "\n")
	line = strings.ToValidUTF8(strings.TrimSpace(line), "")
	if runes := []rune(line); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	if hasMore {
		return line + " …"
	}
	return line
}
