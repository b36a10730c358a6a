package settings

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/robfig/cron/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/countersign-bot/countersign/bot/sweep"
	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// Credential is a secret that is written in the settings, or kept in a file that is read at each use.
type Credential struct {
	value, file string
	at          yamlfile.Place
}

// DecodeYAML implements [yamlfile.Decoder].
func (c *Credential) DecodeYAML(at yamlfile.Place) {
	c.at = at
	if !at.IsMap() {
		at.Decode(&c.value)
		c.value = strings.TrimSpace(c.value)
		return
	}
	var reference fileReference
	at.Decode(&reference)
	at.Require("file")
	if reference.File != "" {
		c.file = beside(at.FileName(), reference.File)
		c.require(func(string) error { return nil })
	}
}

// Read returns the secret as it is now.
func (c *Credential) Read() (string, error) {
	if c.file == "" {
		return c.value, nil
	}
	data, err := os.ReadFile(c.file)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	value := strings.TrimSpace(string(data))
	if err == nil && value == "" {
		err = fmt.Errorf("%s is empty", c.file)
	}
	return value, err
}

// Source says where the secret is kept: in a file, which it names, or in the setting itself.
func (c *Credential) Source() string { return cmp.Or(c.file, "the setting") }

// Reader returns Read, or nil for a credential that is not set.
func (c *Credential) Reader() func() (string, error) {
	if c == nil {
		return nil
	}
	return c.Read
}

// require records a fault if the secret cannot be read now, or fails the check.
func (c *Credential) require(check func(string) error) {
	value, err := c.Read()
	if err == nil {
		err = check(value)
	}
	if err != nil {
		c.at.Faultf("%v", err)
	}
}

// URL is an absolute http or https address.
type URL struct{ url.URL }

// UnmarshalText never quotes the text, which may hold a password.
func (u *URL) UnmarshalText(text []byte) error {
	parsed, err := url.Parse(string(text))
	switch {
	case err != nil || parsed.Hostname() == "" || (parsed.Scheme != "http" && parsed.Scheme != "https"):
		return errors.New("must be a URL that starts with https:// or http://")
	case parsed.User != nil:
		return errors.New("must not hold a user name or password; credentials go in headers")
	default:
		u.URL = *parsed
		return nil
	}
}

// Or returns the address, or the fallback if it is not set.
func (u *URL) Or(fallback string) string {
	if u == nil {
		return fallback
	}
	return u.String()
}

// Size is a number of bytes.
type Size int64

// UnmarshalText reads sizes such as 65536, 500KB and 1MiB.
func (s *Size) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(string(text))
	hasComma := strings.Contains(string(text), ",") // 1,5MB would be read as 15MB
	if err != nil || bytes == 0 || bytes > 1<<30 || hasComma {
		return fmt.Errorf("%q is not a size such as 500KB or 1MiB, up to 1GiB", text)
	}
	*s = Size(bytes)
	return nil
}

// Schedule is a cron schedule.
type Schedule struct{ cron.Schedule }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Schedule) UnmarshalText(text []byte) (err error) {
	s.Schedule, err = sweep.ParseSchedule(string(text))
	return err
}
