package settings

import (
	"reflect"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// Format describes the settings file, for editors.
func Format() yamlfile.Format {
	return yamlfile.Format{Title: "Countersign settings", Root: reflect.TypeFor[Settings](), Variable: `\$\{`}
}

// fileReference is a credential that is kept in a file.
type fileReference struct {
	File string `yaml:"file"`
}

// YAMLForms implements [yamlfile.Varied].
func (*Credential) YAMLForms() []reflect.Type {
	return []reflect.Type{reflect.TypeFor[string](), reflect.TypeFor[fileReference]()}
}
