// Package platform is the table of chat platforms. An entry holds everything that `serve`, `doctor` and `init` know
// about a platform, so none of them names one.
//
// To add a platform, write its entry in a file of its own, and add it to [All] and [Gate].
package platform

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/adapters/discord"
	"github.com/countersign-bot/countersign/adapters/slack"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
)

// All is the table. Its first entry is the default.
var All = []Platform{slackPlatform, discordPlatform}

// Gate is where the adapters send clicks and commands.
type Gate interface {
	slack.Gate
	discord.Gate
}

// Platform is one entry of the table.
type Platform struct {
	// Name is also its key in the settings, its flag in `init`, and the path at which it calls the server.
	Name policy.Platform
	// New creates the adapter, and makes no call. The settings must have the platform's section.
	New func(*settings.Settings, Options) Connection

	// Credentials and IDs are the keys that `init` writes in the platform's section, under SettingsComment.
	Credentials     []Credential
	IDs             []ID
	SettingsComment string
	// Steps returns the first two steps that `init` prints. It is given the ids that are known, by key.
	Steps func(ids map[string]string) (string, error)

	// User and Channel are the formats of the ids that go in the policy.
	User, Channel IDFormat
	// UserFix and ChannelFix are what `doctor` says while such an id is a placeholder.
	UserFix, ChannelFix string
}

// Options are what every adapter needs besides its settings.
type Options struct {
	Clock clockwork.Clock
	Log   *slog.Logger
	// MaxSilence is how long a connection may be silent before it is replaced. Zero means the adapter's default.
	MaxSilence time.Duration
}

// Adapter is what every platform's adapter implements.
type Adapter interface {
	bot.Chat
	bot.Examiner
	// Ready returns an error while the adapter cannot do its job.
	Ready() error
}

// Connection is an adapter, and the ways in which it receives clicks and commands.
type Connection struct {
	Adapter Adapter
	// Run keeps the adapter connected until ctx ends.
	Run func(context.Context, Gate) error
	// Handler is nil unless the settings have the platform call the server over HTTP.
	Handler func(Gate) http.Handler
}

// Default returns the platform that `init` sets up unless it is given another.
func Default() Platform { return All[0] }

// Named returns the entry with that name.
func Named(name policy.Platform) (Platform, bool) {
	i := slices.IndexFunc(All, func(p Platform) bool { return p.Name == name })
	if i < 0 {
		return Platform{}, false
	}
	return All[i], true
}

// Configured returns the platforms that have a section in the settings.
func Configured(loaded *settings.Settings) []Platform {
	names := loaded.Platforms()
	return slices.DeleteFunc(slices.Clone(All), func(p Platform) bool { return !slices.Contains(names, p.Name) })
}
