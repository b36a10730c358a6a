package policy

import (
	"reflect"
	"regexp"
	"strings"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// Platform is a system that vouches for who someone is.
type Platform string

// The platforms on which people decide.
const (
	Slack   Platform = "slack"
	Discord Platform = "discord"
	Console Platform = "console"
)

// Title is the platform's name as it is written in a sentence.
func (p Platform) Title() string {
	if p == Slack || p == Discord {
		return strings.ToUpper(string(p[:1])) + string(p[1:])
	}
	return "the " + string(p)
}

// chatIDs holds the form of a user, group or channel id on each chat platform.
var chatIDs = map[Platform]*regexp.Regexp{
	Slack:   regexp.MustCompile(`^[A-Z][A-Z0-9]{1,31}$`),
	Discord: regexp.MustCompile(`^[0-9]{1,20}$`),
}

// Account is one sign-in on one platform. On the console, ID is a [Principal].
type Account struct {
	Platform Platform `json:"platform"`
	ID       string   `json:"id"`
}

func (a Account) String() string { return string(a.Platform) + ":" + a.ID }

// Principal names one human: a key of `people`, or the account (`slack:ID`) of someone unlisted.
type Principal string

// account returns the chat account that an unlisted principal stands for.
func (p Principal) account() (Account, bool) {
	platform, id, ok := splitChatID(string(p))
	return Account{platform, id}, ok
}

// Channel is a place in a chat platform, written `slack:ID` or `discord:ID`, or a recipient of notices.
type Channel string

// Platform returns the platform that hosts the channel.
func (c Channel) Platform() Platform {
	platform, _, _ := strings.Cut(string(c), ":")
	return Platform(platform)
}

// ID returns the platform's own id for the channel.
func (c Channel) ID() string {
	_, id, _ := strings.Cut(string(c), ":")
	return id
}

// Channel returns the platform's channel with that id.
func (p Platform) Channel(id string) Channel { return Channel(string(p) + ":" + id) }

// directMark starts the id of a channel that stands for direct messages. No platform's own id has it.
const directMark = "@"

// Direct returns the channel that stands for direct messages to the account, written `slack:@ID`.
func (a Account) Direct() Channel { return a.Platform.Channel(directMark + a.ID) }

// DirectTo returns the user's id, if the channel stands for direct messages to them.
func (c Channel) DirectTo() (userID string, isDirect bool) {
	return strings.CutPrefix(c.ID(), directMark)
}

// DecodeYAML refuses anything but a chat platform and one of its ids. A stored record can hold other channels.
func (c *Channel) DecodeYAML(at yamlfile.Place) {
	text, ok := at.Text()
	if _, _, inChat := splitChatID(text); ok && !inChat {
		at.Faultf("%q is not a channel: write slack:ID or discord:ID, with the channel's id and not its name", text)
	}
	*c = Channel(text)
}

// YAMLForms implements [yamlfile.Varied].
func (*Channel) YAMLForms() []reflect.Type { return []reflect.Type{reflect.TypeFor[string]()} }

func splitChatID(text string) (Platform, string, bool) {
	name, id, _ := strings.Cut(text, ":")
	form, known := chatIDs[Platform(name)]
	return Platform(name), id, known && form.MatchString(id)
}

// Standing is what a platform says an account is.
type Standing string

// Only members, and guests who are listed under `people`, can ever decide.
const (
	Member      Standing = "member"
	Guest       Standing = "guest"
	Bot         Standing = "bot"
	Deactivated Standing = "deactivated"
	Outsider    Standing = "outsider" // of another workspace or server, or not yet admitted to this one
	Nobody      Standing = "nobody"   // the platform knows no such account
)

// Profile is a platform's answer about one account.
type Profile struct {
	Name     string
	Standing Standing
	// Groups holds those of the asked-for Slack user groups or Discord roles that the account is in.
	Groups []string
}
