package starter

import (
	"cmp"
	"strings"

	"github.com/countersign-bot/countersign/policy"
)

// A placeholder has the form of what it stands for, so that the files load and everything else can be checked.
const (
	placeholderWord      = "REPLACEME"
	placeholderSnowflake = "000000000000000000"
	placeholderURL       = "https://" + placeholderWord + ".invalid/execute"
)

// IsPlaceholder reports whether a value is one that [Create] wrote for want of the real one.
func IsPlaceholder(value string) bool {
	return value == placeholderSnowflake || strings.Contains(value, placeholderWord)
}

// mark returns a comment for a placeholder that does not speak for itself.
func mark(value string) string {
	if value == placeholderSnowflake {
		return " # " + placeholderWord
	}
	return ""
}

func (o Options) withPlaceholders() Options {
	user, channel := "U"+placeholderWord, "C"+placeholderWord
	if o.Platform == policy.Discord {
		user, channel = placeholderSnowflake, placeholderSnowflake
		o.ApplicationID, o.GuildID = cmp.Or(o.ApplicationID, placeholderSnowflake), cmp.Or(o.GuildID, placeholderSnowflake)
	}
	if len(o.Users) == 0 {
		o.Users = []string{user}
	}
	if !o.ClaudeCode {
		o.ExecutorURL = cmp.Or(o.ExecutorURL, placeholderURL)
	}
	o.Channel = cmp.Or(o.Channel, channel)
	return o
}
