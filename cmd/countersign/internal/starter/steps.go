package starter

import (
	"maps"
	"regexp"
	"strings"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/placeholder"
)

// PlatformSteps returns the first two steps, in which the user creates the platform's app.
func (p plan) PlatformSteps() (string, error) {
	known := maps.Clone(p.IDs)
	maps.DeleteFunc(known, func(_, id string) bool { return placeholder.Is(id) })
	return p.Chat.Steps(known)
}

// Placeholders names the ids and addresses that are still to be filled in.
func (p plan) Placeholders() []string {
	var missing []string
	note := func(value, where string) {
		if placeholder.Is(value) {
			missing = append(missing, where)
		}
	}
	for _, id := range p.Chat.IDs {
		note(p.IDs[id.Key], "countersign.yaml: "+id.Description)
	}
	note(p.ExecutorURL, "countersign.yaml: the URL of your executor (not needed for a first card)")
	note(p.Users[0], "policy.yaml: your own id")
	note(p.Channel, "policy.yaml: the channel's id")
	return missing
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
