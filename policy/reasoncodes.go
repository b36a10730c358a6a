package policy

import (
	"reflect"
	"strings"
	"unicode/utf16"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

const (
	// MaxLabel is the longest button or reason label, in UTF-16 units, that every platform shows whole.
	MaxLabel = 75
	// maxReasonCodes is the longest list of choices that every platform offers.
	maxReasonCodes = 25
)

// ReasonCode is one answer to "why did you decide so?".
type ReasonCode struct {
	Code  string `json:"code"`
	Label string `json:"label"`
}

// ReasonCodes are the answers on offer, in the order written.
type ReasonCodes []ReasonCode

// Find returns the answer with that code.
func (codes ReasonCodes) Find(code string) (ReasonCode, bool) {
	for _, reason := range codes {
		if reason.Code == code {
			return reason, true
		}
	}
	return ReasonCode{}, false
}

// Typed returns the answer whose code someone typed, in either letter case.
func (codes ReasonCodes) Typed(code string) (ReasonCode, bool) {
	for _, reason := range codes {
		if strings.EqualFold(reason.Code, code) {
			return reason, true
		}
	}
	return ReasonCode{}, false
}

// String lists the codes, as they are typed.
func (codes ReasonCodes) String() string {
	words := make([]string, len(codes))
	for i, reason := range codes {
		words[i] = reason.Code
	}
	return strings.Join(words, ", ")
}

// DecodeYAML implements [yamlfile.Decoder].
func (codes *ReasonCodes) DecodeYAML(at yamlfile.Place) {
	*codes = nil
	for _, entry := range at.Entries() {
		reason := ReasonCode{Code: entry.Key}
		checkName(entry.Place, entry.Key)
		entry.Decode(&reason.Label)
		checkLabel(entry.Place, reason.Label)
		*codes = append(*codes, reason)
	}
	if at.IsMap() && (len(*codes) == 0 || len(*codes) > maxReasonCodes) {
		at.Faultf("needs between 1 and %d codes", maxReasonCodes)
	}
}

func checkLabel(at yamlfile.Place, label string) {
	if len(utf16.Encode([]rune(label))) > MaxLabel {
		at.Faultf("is longer than the %d characters that chat platforms show", MaxLabel)
	}
}

// Reasons holds the reason codes for each kind of decision.
type Reasons struct {
	Approve  ReasonCodes `yaml:"approve"`
	Reject   ReasonCodes `yaml:"reject"`
	Override ReasonCodes `yaml:"override"`
}

var builtInReasons = Reasons{
	Approve: ReasonCodes{
		{"checked", "Checked against the source"},
		{"requested", "Asked for by the person affected"},
		{"planned", "Part of planned work"},
	},
	Reject: ReasonCodes{
		{"wrong_target", "Wrong target"},
		{"wrong_content", "Wrong content or amount"},
		{"not_needed", "Not needed"},
		{"too_risky", "Too risky"},
		{"needs_evidence", "Needs more evidence"},
	},
	Override: ReasonCodes{
		{"outage", "Customer-facing outage"},
		{"security", "Active security incident"},
		{"data_loss", "Data is being lost"},
	},
}

// YAMLForms implements [yamlfile.Varied].
func (*ReasonCodes) YAMLForms() []reflect.Type {
	return []reflect.Type{reflect.TypeFor[map[string]string]()}
}
