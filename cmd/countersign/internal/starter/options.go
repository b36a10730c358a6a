package starter

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
)

// Options are the flags of `countersign init`. Only the first two are required.
type Options struct {
	Folder   string
	Platform policy.Platform

	Channel                string
	Users                  []string
	ApplicationID, GuildID string
	ExecutorURL            string
	// ClaudeCode gates that agent's own tools, and so needs no executor.
	ClaudeCode bool
}

// idForm is narrower than what a policy accepts, so that a name or the wrong kind of id is caught as it is typed.
type idForm struct {
	pattern *regexp.Regexp
	what    string
}

var (
	slackUser    = idForm{regexp.MustCompile(`^[UW][A-Z0-9]{2,31}$`), `a Slack member id, such as U012AB3CD: choose "Copy member ID" in the profile`}
	slackChannel = idForm{regexp.MustCompile(`^[CG][A-Z0-9]{2,31}$`), "a Slack channel id, such as C012AB3CD: it is at the foot of the channel's details"}
	discordID    = idForm{regexp.MustCompile(`^[0-9]{17,19}$`), `a Discord id, which has 17 to 19 digits: turn on Developer Mode, and choose "Copy ID"`}
)

// check leaves the value out of its error, since it may be a token that was pasted in the wrong place.
func (f idForm) check(flag, id string) error {
	if id != "" && !f.pattern.MatchString(id) {
		return fmt.Errorf("%s must be %s", flag, f.what)
	}
	return nil
}

func (o Options) check() error {
	var faults []error
	user, channel := slackUser, slackChannel
	if o.Platform == policy.Discord {
		user, channel = discordID, discordID
		faults = append(faults, discordID.check("--application-id", o.ApplicationID), discordID.check("--guild-id", o.GuildID))
	} else if o.ApplicationID != "" || o.GuildID != "" {
		return errors.New("--application-id and --guild-id need --discord")
	}
	faults = append(faults, channel.check("--channel", o.Channel))
	for i, id := range o.Users {
		if faults = append(faults, user.check("--user", id)); id == "" || slices.Contains(o.Users[:i], id) {
			faults = append(faults, errors.New("each --user must name a different person"))
		}
	}
	if o.ExecutorURL != "" {
		if err := new(settings.URL).UnmarshalText([]byte(o.ExecutorURL)); err != nil {
			faults = append(faults, fmt.Errorf("--executor-url %w", err))
		}
	}
	return errors.Join(faults...)
}
