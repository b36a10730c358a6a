package yamlfile_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

type sample struct {
	Text  string                     `yaml:"text"`
	Count int                        `yaml:"count"`
	On    bool                       `yaml:"on"`
	Wait  time.Duration              `yaml:"wait"`
	Tags  yamlfile.OneOrMany[string] `yaml:"tags"`
}

func decode(text string) (sample, error) {
	var s sample
	file, err := yamlfile.Parse("f.yaml", []byte(text))
	if err != nil {
		return s, err
	}
	file.Root().Decode(&s)
	return s, file.Err()
}

func TestValuesAreTakenAsTyped(t *testing.T) {
	for text, want := range map[string]sample{
		"text: 1187654321098765433":                        {Text: "1187654321098765433"},
		"tags: [007, 1.10, no, 2027-01-02, !!str 1]":       {Tags: []string{"007", "1.10", "no", "2027-01-02", "1"}},
		"{tags: a, count: '3', on: True, wait: 7d}":        {Tags: []string{"a"}, Count: 3, On: true, Wait: 7 * 24 * time.Hour},
		"<<: {text: &a x, count: 1}\ncount: 2\ntags: *a":   {Text: "x", Count: 2, Tags: []string{"x"}},
		"\ufeff---\r\ntext: é\r\n---\r\n":                  {Text: "é"},
		"\xff\xfeo\x00n\x00:\x00 \x00t\x00r\x00u\x00e\x00": {On: true},
	} {
		if got, err := decode(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v and error %v, want %+v", text, got, err, want)
		}
	}
}

func TestFaultsNameTheirLineAndCure(t *testing.T) {
	for _, test := range []struct{ second, want string }{
		{"count: 0", "not a whole number above zero"},
		{"on: yes", "neither true nor false"},
		{"wait: -1h", "not a length of time"},
		{"colour: red", `unknown key "colour"; the nearest valid one is "count"`},
		{"tags: caf\xe9", "save the file as UTF-8"},
		{"tags: \x1b[0m", "control character U+001B"},
		{"\ttags: a", "indent with spaces"},
		{"tags:\u00a0a", "no-break space"},
		{"```", "remove the Markdown fence"},
		{"tags: *canary", "leading * as an alias"},
		{"tags: [*]", "starts with * needs quotes"},
		{"tags: [${A}]", "a value with braces needs quotes"},
		{"tags: a ? b : c", `holds ": " needs quotes`},
		{"tags: [é, &a ! b]", "leading ! as a tag"},
	} {
		for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
			_, err := decode("text: a" + lineEnd + test.second + lineEnd)
			if got := fmt.Sprint(err); !strings.HasPrefix(got, "f.yaml:2: ") || !strings.Contains(got, test.want) || strings.Contains(got, "canary") {
				t.Errorf("%q: got %s, want line 2 to say %q", test.second+lineEnd, got, test.want)
			}
		}
	}
}

func TestEveryFaultIsListedInOrder(t *testing.T) {
	_, err := decode("wait: []\ntext:\ntext: b\n")
	const want = `f.yaml:1: wait: must be a single value; text that starts with { or [ needs quotes
f.yaml:2: text: has no value; give it a single value, or remove it
f.yaml:3: text: repeated key; it is already set on line 2`
	if got := fmt.Sprint(err); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
