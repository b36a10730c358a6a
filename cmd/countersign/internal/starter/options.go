package starter

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/platform"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
)

// Options are the flags of `countersign init`. Only the first two are required.
type Options struct {
	Folder string
	// Platform is [policy.Console] for a set-up without chat. Users are then e-mail addresses.
	Platform policy.Platform

	Channel string
	Users   []string
	// IDs holds the platform's own ids, by their key in its section of the settings.
	IDs         map[string]string
	ExecutorURL string
	// PublicURL is for a set-up without chat.
	PublicURL string
	// CodingAgent, if set, runs its own tools, and so needs no executor.
	CodingAgent CodingAgent
}

var errSameUser = errors.New("each --user must name a different person")

// check takes the zero platform for a set-up without chat.
func (o Options) check(chat platform.Platform) error {
	if err := o.refuseOtherPlatformsIDs(chat); err != nil {
		return err
	}
	var faults []error
	if o.Web() {
		faults = append(faults, o.checkWeb())
	} else {
		faults = append(faults, o.checkChat(chat))
	}
	if o.ExecutorURL != "" {
		if err := new(settings.URL).UnmarshalText([]byte(o.ExecutorURL)); err != nil {
			faults = append(faults, fmt.Errorf("--executor-url %w", err))
		}
	}
	return errors.Join(faults...)
}

func (o Options) checkChat(chat platform.Platform) error {
	var faults []error
	for _, id := range chat.IDs {
		faults = append(faults, id.Format.Check("--"+id.Flag(), o.IDs[id.Key]))
	}
	faults = append(faults, chat.Channel.Check("--channel", o.Channel))
	for i, user := range o.Users {
		faults = append(faults, chat.User.Check("--user", user))
		if user == "" || slices.Contains(o.Users[:i], user) {
			faults = append(faults, errSameUser)
		}
	}
	if o.PublicURL != "" {
		faults = append(faults, errors.New("--public-url needs --web"))
	}
	return errors.Join(faults...)
}

// refuseOtherPlatformsIDs catches a flag such as --guild-id that was given without its platform's flag.
func (o Options) refuseOtherPlatformsIDs(chosen platform.Platform) error {
	isMisplaced := func(id platform.ID) bool { return o.IDs[id.Key] != "" && !chosen.HasID(id.Key) }
	for _, other := range platform.All {
		if !slices.ContainsFunc(other.IDs, isMisplaced) {
			continue
		}
		var flags []string
		for _, id := range other.IDs {
			flags = append(flags, "--"+id.Flag())
		}
		verb := english.PluralWord(len(flags), "needs", "need")
		return fmt.Errorf("%s %s --%s", english.WordSeries(flags, "and"), verb, other.Name)
	}
	return nil
}
