package toolimport

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	plainWord    = regexp.MustCompile(`^[A-Za-z$][A-Za-z0-9_./-]*$`)
	reservedWord = regexp.MustCompile(`(?i)^(true|false|null)$`)
)

// scalar writes text on one line. Unlike a YAML encoder it escapes invisible characters, so that whoever reads
// the policy sees all that the model will.
func scalar(text string) string {
	if plainWord.MatchString(text) && !reservedWord.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// flow writes a JSON tree on one line.
func flow(tree any) string {
	var parts []string
	switch tree := tree.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(tree)) {
			parts = append(parts, scalar(key)+": "+flow(tree[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for _, item := range tree {
			parts = append(parts, flow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case string:
		return scalar(tree)
	case float64:
		return strconv.FormatFloat(tree, 'f', -1, 64)
	case bool:
		return strconv.FormatBool(tree)
	default:
		return "null"
	}
}

// block writes a key and its JSON tree, on several lines if one would be long.
func block(key string, tree any) []string {
	const width = 80
	object, isObject := tree.(map[string]any)
	if line := scalar(key) + ": " + flow(tree); len(line) <= width || !isObject || len(object) == 0 {
		return []string{line}
	}
	lines := []string{scalar(key) + ":"}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		lines = append(lines, indent("  ", block(name, object[name]))...)
	}
	return lines
}

func indent(prefix string, lines []string) []string {
	indented := make([]string, len(lines))
	for i, line := range lines {
		if line != "" {
			indented[i] = prefix + line
		}
	}
	return indented
}

// extend adds lines at the end of a top-level section, or the section at the end of the file. It works on the
// text, since encoding the document again would change its layout and move its comments.
func extend(source []byte, section string, added []string) ([]byte, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(source, &document); err != nil {
		return nil, err
	}
	newline := "\n"
	if strings.Contains(string(source), "\r\n") {
		newline = "\r\n"
	}
	lines := strings.Split(strings.TrimSuffix(string(source), "\n"), "\n")
	write := func(at int, added []string) []byte {
		before := strings.Join(lines[:at], "\n") + "\n"
		after := strings.Join(slices.Concat(lines[at:], []string{""}), "\n")
		return []byte(before + strings.Join(added, newline) + newline + after)
	}

	pairs := slices.Collect(slices.Chunk(document.Content[0].Content, 2))
	i := slices.IndexFunc(pairs, func(pair []*yaml.Node) bool { return pair[0].Value == section })
	if i < 0 {
		return write(len(lines), append([]string{"", section + ":"}, indent("  ", added)...)), nil
	}
	value := pairs[i][1]
	end := len(lines)
	if value.Style == yaml.FlowStyle || len(value.Content) == 0 || value.Content[0].Line > end {
		return nil, fmt.Errorf("nothing was written; write `%s` in the policy "+
			"with each entry on a line of its own, without brackets around them", section)
	}
	if i+1 < len(pairs) {
		end = min(end, pairs[i+1][0].Line-1)
	}
	for strings.TrimSpace(lines[end-1]) == "" || lines[end-1][0] == '#' { // these lead the next section
		end--
	}
	first := lines[value.Content[0].Line-1]
	return write(end, indent(first[:len(first)-len(strings.TrimLeft(first, " "))], added)), nil
}
