// Package yamlfile reads the settings and policy files strictly. Unknown keys, repeated keys and empty
// values are faults, text is taken exactly as it was typed, and every fault names its file and line.
package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Fault is one thing wrong with a file.
type Fault struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Key     string `json:"key,omitempty"` // dotted, from the top of the file
	Message string `json:"message"`
}

func (f Fault) String() string {
	if f.Key == "" {
		return fmt.Sprintf("%s:%d: %s", f.File, f.Line, f.Message)
	}
	return fmt.Sprintf("%s:%d: %s: %s", f.File, f.Line, f.Key, f.Message)
}

// Error lists a file's faults, in the order of their lines.
type Error struct{ Faults []Fault }

func (e *Error) Error() string {
	lines := make([]string, len(e.Faults))
	for i, fault := range e.Faults {
		lines[i] = fault.String()
	}
	return strings.Join(lines, "\n")
}

// File is a parsed file, and the faults found in it so far.
type File struct {
	// Expand, if set, rewrites each text value before it is used.
	Expand func(string) (string, error)

	name      string
	lines     [][]rune
	root      *yaml.Node
	faults    []Fault
	work      int
	abandoned bool
	offered   []string // the valid words of the last OneOf that failed; see wordsOf
}

// Parse reads the one YAML document in data. The name is only used in faults.
func Parse(name string, data []byte) (*File, error) {
	f := &File{name: name}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil {
		return nil, f.syntaxError(err)
	}
	for i, line := range lineBreak.Split(text, -1) {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return nil, f.faultAt(i+1, "this is not UTF-8 text; save the file as UTF-8")
		}
		if at := strings.IndexFunc(line, isControl); at >= 0 {
			control, _ := utf8.DecodeRuneInString(line[at:])
			return nil, f.faultAt(i+1, fmt.Sprintf("holds the control character %U; remove it", control))
		}
		f.lines = append(f.lines, []rune(line))
	}

	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && f.root == nil:
			return nil, f.faultAt(1, "the file is empty")
		case errors.Is(err, io.EOF):
			return f, nil
		case err != nil:
			return nil, f.syntaxError(err)
		case isNull(document.Content[0]):
		case f.root != nil:
			return nil, f.faultAt(document.Line, "a second document starts here; remove the ---")
		default:
			f.root = document.Content[0]
		}
	}
}

// abandon stops reading a file that is too large to expand. Later faults would be spurious, and are not recorded.
func (f *File) abandon(line int) {
	Place{file: f, line: line}.Faultf("the file nests too deeply, or its aliases expand too far")
	f.abandoned = true
}

// Root is the top of the file.
func (f *File) Root() Place { return Place{file: f, node: f.root, line: f.root.Line} }

// Err returns an [*Error] with every fault found so far, or nil.
func (f *File) Err() error { return Join(f.faults) }

// Join returns an [*Error] with each of the faults once, or nil if there are none.
func Join(faults []Fault) error {
	if len(faults) == 0 {
		return nil
	}
	faults = slices.SortedFunc(slices.Values(faults), func(a, b Fault) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Key, b.Key), cmp.Compare(a.Message, b.Message))
	})
	return &Error{slices.Compact(faults)}
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }
