package settings

import (
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"reflect"
	"strconv"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// chatSection is a chat platform's section of the settings. Every field of [Settings] that implements it counts
// as one, so there is no list of platforms to keep here.
type chatSection interface {
	platform() policy.Platform
	check()
}

// chatSections returns the sections that the file has.
func (s *Settings) chatSections() []chatSection {
	var sections []chatSection
	for field, value := range reflect.ValueOf(s).Elem().Fields() {
		if field.Type.Implements(reflect.TypeFor[chatSection]()) && !value.IsNil() {
			sections = append(sections, value.Interface().(chatSection))
		}
	}
	return sections
}

// Platforms returns the chat platforms that have a section in the file.
func (s *Settings) Platforms() []policy.Platform {
	var platforms []policy.Platform
	for _, section := range s.chatSections() {
		platforms = append(platforms, section.platform())
	}
	return platforms
}

// Slack is the section `slack`.
type Slack struct {
	BotToken      *Credential `yaml:"bot_token"`
	AppToken      *Credential `yaml:"app_token"`
	SigningSecret *Credential `yaml:"signing_secret"`
	APIURL        *URL        `yaml:"api_url"`
	At            yamlfile.Place
}

func (*Slack) platform() policy.Platform { return policy.Slack }

func (s *Slack) check() {
	s.At.Require("bot_token")
	if (s.AppToken == nil) == (s.SigningSecret == nil) {
		s.At.Faultf("needs either app_token (Socket Mode) or signing_secret (HTTP), and not both")
	}
}

// Discord is the section `discord`.
type Discord struct {
	BotToken      *Credential `yaml:"bot_token"`
	ApplicationID Snowflake   `yaml:"application_id"`
	GuildID       Snowflake   `yaml:"guild_id"`
	PublicKey     PublicKey   `yaml:"public_key"`
	APIURL        *URL        `yaml:"api_url"`
	At            yamlfile.Place
}

func (*Discord) platform() policy.Platform { return policy.Discord }

func (d *Discord) check() { d.At.Require("bot_token", "application_id", "guild_id") }

// Snowflake is a Discord id, with every digit kept.
type Snowflake string

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Snowflake) UnmarshalText(text []byte) error {
	if _, err := strconv.ParseUint(string(text), 10, 64); err != nil {
		return errors.New("must be a Discord id, which is all digits")
	}
	*s = Snowflake(text)
	return nil
}

// PublicKey is the key with which Discord signs what it sends.
type PublicKey ed25519.PublicKey

// UnmarshalText implements [encoding.TextUnmarshaler].
func (k *PublicKey) UnmarshalText(text []byte) (err error) {
	if *k, err = hex.DecodeString(string(text)); err != nil || len(*k) != ed25519.PublicKeySize {
		return errors.New("must be the application's public key: 64 hexadecimal digits")
	}
	return nil
}
