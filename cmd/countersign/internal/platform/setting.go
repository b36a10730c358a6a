package platform

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/placeholder"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
)

// Credential is a secret in a platform's section. `init` writes a placeholder file for it.
type Credential struct {
	Key string
	// Description says what the secret is, and where to get it.
	Description string
	// Value returns nil if the key is not set.
	Value func(*settings.Settings) *settings.Credential
}

// ID is an id in a platform's section. `init` has a flag for it.
type ID struct {
	Key    string
	Format IDFormat
	// Description names it in the list of what is left to fill in, and Usage is the help of its flag.
	Description, Usage string
	// Fix is what `doctor` says while it is a placeholder.
	Fix   string
	Value func(*settings.Settings) string
}

// Flag returns the name of the id's flag, without the leading dashes.
func (id ID) Flag() string { return strings.ReplaceAll(id.Key, "_", "-") }

// HasID reports whether the platform's section has an id with that key.
func (p Platform) HasID(key string) bool {
	return slices.ContainsFunc(p.IDs, func(id ID) bool { return id.Key == key })
}

// IDFormat is what `init` accepts as one kind of id. It is stricter than the policy, so that a name or the wrong
// kind of id is caught as it is typed.
type IDFormat struct {
	Pattern *regexp.Regexp
	// Description completes the sentence "--flag must be".
	Description string
	Placeholder string
}

// Check accepts an empty value. Its error leaves the value out, since that may be a token pasted in the wrong place.
func (f IDFormat) Check(flag, value string) error {
	if value != "" && !f.Pattern.MatchString(value) {
		return fmt.Errorf("%s must be %s", flag, f.Description)
	}
	return nil
}

// UnfilledSetting is a setting that still holds a placeholder.
type UnfilledSetting struct {
	// Key is the whole path, such as slack.bot_token.
	Key string
	Fix string
}

// Unfilled returns the placeholders in the platform's section, which the settings must have.
func (p Platform) Unfilled(loaded *settings.Settings) []UnfilledSetting {
	var unfilled []UnfilledSetting
	prefix := string(p.Name) + "."
	for _, c := range p.Credentials {
		credential := c.Value(loaded)
		if credential == nil {
			continue
		}
		// The adapter reports a credential that cannot be read.
		if value, err := credential.Read(); err == nil && placeholder.Is(value) {
			fix := "make " + credential.Source() + " hold only " + c.Description
			unfilled = append(unfilled, UnfilledSetting{prefix + c.Key, fix})
		}
	}
	for _, id := range p.IDs {
		if placeholder.Is(id.Value(loaded)) {
			unfilled = append(unfilled, UnfilledSetting{prefix + id.Key, id.Fix})
		}
	}
	return unfilled
}
