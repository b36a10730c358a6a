package yamlfile

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// WithDefaults returns the map here as if it also held each key of defaults that it lacks. A fault in such
// a key has the path of this map, and the line on which the default is written.
func (p Place) WithDefaults(defaults Place) Place {
	merged := &yaml.Node{Kind: yaml.MappingNode}
	taken := map[string]bool{}
	for _, entry := range slices.Concat(p.Entries(), defaults.Entries()) {
		if !taken[entry.Key] {
			taken[entry.Key] = true
			key := &yaml.Node{Kind: yaml.ScalarNode, Value: entry.Key, Line: entry.line}
			merged.Content = append(merged.Content, key, entry.node)
		}
	}
	p.node = merged
	return p
}
