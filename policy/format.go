package policy

import (
	"reflect"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// Format describes the policy file, for editors.
func Format() yamlfile.Format {
	return yamlfile.Format{Title: "Countersign policy", Root: reflect.TypeFor[document]()}
}

// YAMLForms implements [yamlfile.Varied].
func (*ReasonCodes) YAMLForms() []reflect.Type {
	return []reflect.Type{reflect.TypeFor[map[string]string]()}
}
