package starter

import (
	"cmp"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/placeholder"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/platform"
)

// withPlaceholders fills in whatever was left out.
func (o Options) withPlaceholders(chat platform.Platform) Options {
	ids := map[string]string{}
	for _, id := range chat.IDs {
		ids[id.Key] = cmp.Or(o.IDs[id.Key], id.Format.Placeholder)
	}
	o.IDs = ids
	if len(o.Users) == 0 {
		o.Users = []string{chat.User.Placeholder}
	}
	if o.CodingAgent == "" {
		o.ExecutorURL = cmp.Or(o.ExecutorURL, placeholder.URL)
	}
	if o.Web() {
		o.PublicURL = cmp.Or(o.PublicURL, LocalURL)
	}
	o.Channel = cmp.Or(o.Channel, chat.Channel.Placeholder)
	return o
}

// mark returns a YAML comment that points out a placeholder of digits, which is easy to overlook.
func mark(value string) string {
	if value == placeholder.Digits {
		return " # " + placeholder.Word
	}
	return ""
}
