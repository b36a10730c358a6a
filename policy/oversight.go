package policy

import (
	"reflect"
	"strconv"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

type oversight struct {
	Group  GroupName `yaml:"group"`
	Sample Share     `yaml:"sample"`
	At     yamlfile.Place
}

// Share is a fraction from 0 to 1.
type Share float64

// DecodeYAML implements [yamlfile.Decoder].
func (s *Share) DecodeYAML(at yamlfile.Place) {
	var text string
	at.Decode(&text)
	share, err := strconv.ParseFloat(text, 64)
	*s = Share(share)
	inRange := share >= 0 && share <= 1 // false for NaN
	if err != nil || !inRange {
		at.Faultf("must be a share from 0 to 1, such as 0.05 for one in twenty")
	}
}

// YAMLForms implements [yamlfile.Varied].
func (*Share) YAMLForms() []reflect.Type { return []reflect.Type{reflect.TypeFor[float64]()} }
