package yamlfile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Aliases can make a small file expand without end, so reading has a budget, counted in bytes.
const (
	maxDepth  = 64
	maxWork   = 128 << 20
	visitWork = 64
)

// Place is a position in a file: a value, or the key where a missing one belongs.
type Place struct {
	file  *File
	node  *yaml.Node // nil if missing
	path  string
	line  int
	depth int
}

// Faultf records a fault here.
func (p Place) Faultf(format string, args ...any) {
	if !p.file.abandoned {
		p.file.faults = append(p.file.faults, p.Describef(format, args...))
	}
}

// Describef returns a fault here without recording it, so it is safe once the file has been read.
func (p Place) Describef(format string, args ...any) Fault {
	return Fault{p.file.name, p.line, p.path, fmt.Sprintf(format, args...)}
}

// FileName returns the name of the file.
func (p Place) FileName() string { return p.file.name }

// Line returns the number of the line, counted from one.
func (p Place) Line() int { return p.line }

// Exists reports whether the file has a value here.
func (p Place) Exists() bool { return p.node != nil }

// IsMap reports whether the value here has keys.
func (p Place) IsMap() bool { return p.Exists() && p.node.Kind == yaml.MappingNode }

// IsList reports whether the value here is a list.
func (p Place) IsList() bool { return p.Exists() && p.node.Kind == yaml.SequenceNode }

// Key returns the place of a key of the map here, whether or not it exists.
func (p Place) Key(key string) Place {
	if p.IsMap() {
		for _, entry := range p.Entries() {
			if entry.Key == key {
				return entry.Place
			}
		}
	}
	return p.child(nil, "."+key, p.line)
}

// Require records a fault for each of the keys that the map here lacks.
func (p Place) Require(keys ...string) {
	for _, key := range keys {
		if !p.Key(key).Exists() {
			p.Faultf("%q is missing", key)
		}
	}
}

// Follow returns the place that a path of keys and list indexes leads to, whether or not it exists.
func (p Place) Follow(path []string) Place {
	for _, step := range path {
		if i, err := strconv.Atoi(step); err == nil && p.IsList() && i >= 0 && i < len(p.node.Content) {
			p = p.item(i)
		} else {
			p = p.Key(step)
		}
	}
	return p
}

func (p Place) item(i int) Place {
	node := p.node.Content[i]
	return p.child(node, "["+strconv.Itoa(i)+"]", node.Line)
}

func (p Place) child(node *yaml.Node, step string, line int) Place {
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	child := Place{p.file, node, strings.TrimPrefix(p.path+step, "."), line, p.depth + 1}
	p.file.work += visitWork + len(child.path)
	if node != nil {
		p.file.work += len(node.Value)
	}
	if p.file.work > maxWork || child.depth > maxDepth {
		p.file.abandon(line)
		child.node = nil
	}
	return child
}

// Entry is a key and its value.
type Entry struct {
	Key string
	Place
}

// Entries returns the map here in the order written, followed by what `<<` merges in.
func (p Place) Entries() []Entry {
	if !p.expect(yaml.MappingNode) {
		return nil
	}
	var entries, merged []Entry
	firstLine := map[string]int{}
	for pair := range slices.Chunk(p.node.Content, 2) {
		key, value := pair[0], pair[1]
		entry := Entry{key.Value, p.child(value, "."+key.Value, key.Line)}
		first, repeated := firstLine[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode:
			p.Faultf("a key must be plain text")
		case repeated:
			entry.Faultf("repeated key; it is already set on line %d", first)
		case key.Tag == "!!merge":
			for _, source := range p.child(value, "", key.Line).oneOrMany() {
				source.path = p.path
				merged = append(merged, source.Entries()...)
			}
		default:
			entries = append(entries, entry)
		}
		firstLine[key.Value] = cmp.Or(firstLine[key.Value], key.Line)
	}
	for _, entry := range merged {
		if _, overridden := firstLine[entry.Key]; !overridden {
			firstLine[entry.Key] = entry.line
			entries = append(entries, entry)
		}
	}
	return entries
}

// Items returns the list here.
func (p Place) Items() []Place {
	if !p.expect(yaml.SequenceNode) {
		return nil
	}
	items := make([]Place, len(p.node.Content))
	for i := range items {
		items[i] = p.item(i)
	}
	return items
}

func (p Place) oneOrMany() []Place {
	if p.IsList() {
		return p.Items()
	}
	return []Place{p}
}

// Text returns the value here exactly as typed, so that an id is never read as a number.
func (p Place) Text() (string, bool) {
	if !p.expect(yaml.ScalarNode) {
		return "", false
	}
	// YAML would silently drop the start of `! args.ok` and the end of `Close #{{ args.n }}`.
	if p.startsWithTag() {
		p.Faultf("YAML reads a leading ! as a tag; put the value in quotes")
		return "", false
	}
	if strings.HasPrefix(p.node.LineComment, "#{{") {
		p.Faultf("YAML reads # as the start of a comment; put the value in quotes")
		return "", false
	}
	if p.file.Expand == nil {
		return p.node.Value, true
	}
	text, err := p.file.Expand(p.node.Value)
	if err != nil {
		p.Faultf("%v", err)
	}
	return text, err == nil
}

// tagWindow is how far past its anchor a value is searched for a tag. A line can be the whole file.
const tagWindow = 32

func (p Place) startsWithTag() bool {
	if p.node.Line > len(p.file.lines) {
		return false
	}
	line := p.file.lines[p.node.Line-1]
	source := line[min(p.node.Column-1, len(line)):]
	rest := string(source[:min(len(source), len(p.node.Anchor)+tagWindow)])
	if p.node.Anchor != "" {
		rest = strings.TrimLeft(strings.TrimPrefix(rest, "&"+p.node.Anchor), " ")
	}
	return strings.HasPrefix(rest, "!") && !strings.HasPrefix(rest, "!!str ")
}

var kindNames = map[yaml.Kind]string{
	yaml.ScalarNode:   "a single value",
	yaml.SequenceNode: "a list",
	yaml.MappingNode:  "keys and values",
}

func (p Place) expect(kind yaml.Kind) bool {
	switch {
	case !p.Exists(), p.file.abandoned:
	case isNull(p.node):
		p.Faultf("has no value; give it %s, or remove it", kindNames[kind])
	case p.node.Kind == kind:
		return true
	case kind == yaml.ScalarNode && p.node.Style == yaml.FlowStyle:
		p.Faultf("must be a single value; text that starts with { or [ needs quotes")
	default:
		p.Faultf("must be %s, not %s", kindNames[kind], kindNames[p.node.Kind])
	}
	return false
}
