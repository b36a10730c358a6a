package discordtest

import (
	"encoding/json"
	"strconv"
	"time"
)

// object is JSON that the fake sends. It shares no types with the app, so that it cannot share their mistakes.
type object map[string]any

func encode(v any) []byte {
	encoded, err := json.Marshal(v)
	if err != nil {
		panic(err) // the fake builds values from strings, numbers and JSON that it has checked
	}
	return encoded
}

// snowflake is an id that begins with the time of its making.
type snowflake uint64

const (
	snowflakeEpochMillis = 1_420_070_400_000
	snowflakeTimeShift   = 22
)

func snowflakeAt(t time.Time) snowflake {
	return snowflake(max(0, t.UnixMilli()-snowflakeEpochMillis)) << snowflakeTimeShift
}

func (id snowflake) String() string { return strconv.FormatUint(uint64(id), 10) }

// The flags of a message.
const (
	flagSuppressEmbeds = 1 << 2
	flagEphemeral      = 1 << 6
	flagComponentsV2   = 1 << 15
)

type messageBody struct {
	Content         string
	Embeds          []embed
	Components      []component
	Flags           int
	AllowedMentions *allowedMentions `json:"allowed_mentions"`
}

type embed struct {
	Title, Description string
	Author             struct{ Name string }
	Footer             struct{ Text string }
	Fields             []struct{ Name, Value string }
}

type allowedMentions struct{ Parse, Users, Roles []string }

type componentType int

const (
	actionRow    componentType = 1
	button       componentType = 2
	stringSelect componentType = 3
	textInput    componentType = 4
	textDisplay  componentType = 10
	labelled     componentType = 18
)

type component struct {
	Type                        componentType
	CustomID                    string `json:"custom_id"`
	Label, Description          string
	Content, Value, Placeholder string
	URL                         string
	Style                       int
	Disabled                    bool
	Required                    *bool
	MaxLength                   int `json:"max_length"`
	Options                     []selectOption
	Components                  []component // of a row
	Component                   *component  // of a label
}

// shortInput is the style of a text input of one line.
const shortInput = 1

type selectOption struct {
	Label, Value, Description string
	Default                   bool
}

type modalBody struct {
	CustomID   string `json:"custom_id"`
	Title      string
	Components []component
}
