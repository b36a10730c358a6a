package notifier

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/countersign-bot/countersign/bot/card"
)

var placeholder = regexp.MustCompile(`\{\{\s*(\w+)\s*\}\}`)

// fields returns what each placeholder stands for.
func fields(n card.Notification) map[string]string {
	return map[string]string{"id": n.ID, "kind": string(n.Kind), "title": n.Title, "text": n.Text, "url": n.URL}
}

// CheckTemplate refuses a string of a template that has an unknown placeholder.
func CheckTemplate(text string) error {
	for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
		if _, known := fields(card.Notification{})[match[1]]; !known {
			return fmt.Errorf("%s is not a placeholder; use title, text, url, kind or id", match[0])
		}
	}
	return nil
}

// inert breaks up the braces with which an Adaptive Card calls a function, even in plain text.
var inert = strings.NewReplacer("{{", card.Spell('{')+card.Spell('{'))

// fill returns a copy of the template with its placeholders filled in. It works on decoded strings and reads each
// only once, so a value can neither leave its string nor bring a placeholder of its own.
func fill(template any, values map[string]string) any {
	switch node := template.(type) {
	case string:
		return placeholder.ReplaceAllStringFunc(node, func(match string) string {
			return inert.Replace(values[placeholder.FindStringSubmatch(match)[1]])
		})
	case []any:
		items := make([]any, len(node))
		for i, item := range node {
			items[i] = fill(item, values)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(node))
		for name, member := range node {
			members[name] = fill(member, values)
		}
		return members
	default:
		return node
	}
}
