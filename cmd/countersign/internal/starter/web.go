package starter

import (
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/bot/passkey"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
)

// LocalURL is where a set-up without chat is reviewed, unless it is given an address. Passkeys do not work at 127.0.0.1.
const LocalURL = "http://localhost:8080"

// Web reports whether people review in the console alone.
func (o Options) Web() bool { return o.Platform == policy.Console }

func (o Options) checkWeb() error {
	var faults []error
	if o.Channel != "" {
		faults = append(faults, errors.New("--channel is for chat, so it does not go with --web"))
	}
	if len(o.Users) == 0 {
		faults = append(faults, errors.New("--web needs --user, with the e-mail address of someone who decides"))
	}
	for i, user := range o.Users {
		if address, err := mail.ParseAddress(user); err != nil || address.Address != user {
			faults = append(faults, errors.New("with --web, --user must be one bare e-mail address"))
		}
		if slices.ContainsFunc(o.Users[:i], func(other string) bool { return strings.EqualFold(other, user) }) {
			faults = append(faults, errSameUser)
		}
	}
	if err := checkPublicURL(o.PublicURL); err != nil {
		faults = append(faults, fmt.Errorf("--public-url %w", err))
	}
	return errors.Join(faults...)
}

func checkPublicURL(text string) error {
	if text == "" {
		return nil
	}
	var public settings.URL
	if err := public.UnmarshalText([]byte(text)); err != nil {
		return err
	}
	if strings.Trim(public.Path, "/")+public.RawQuery+public.Fragment != "" {
		return errors.New("must have no path or query")
	}
	if _, err := passkey.For(&public.URL); err != nil {
		return fmt.Errorf("will not do: %w", err)
	}
	return nil
}

// Local reports whether the console is opened on the server's own machine.
func (p plan) Local() bool { return p.PublicURL == LocalURL }
