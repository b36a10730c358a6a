package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// template is text with `{{ CEL }}` in it.
type template []templatePart

// templatePart is fixed text, followed by an expression unless it ends the template.
type templatePart struct {
	text  string
	value *expression
}

func parseTemplate(source string, compile func(string) (*expression, error)) (template, error) {
	var parts template
	source = strings.TrimRight(source, "\n") // left by YAML's block styles
	for source != "" {
		text, rest, opened := strings.Cut(source, "{{")
		part := templatePart{text: text}
		source = rest
		if opened {
			var err error
			if part.value, source, err = cutExpression(rest, compile); err != nil {
				return nil, err
			}
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// maxClosers is how many `}}` are tried as the end of one expression.
const maxClosers = 16

// cutExpression ends the expression at the first `}}` that makes it whole, since CEL can hold `}}` itself.
func cutExpression(source string, compile func(string) (*expression, error)) (*expression, string, error) {
	var firstErr error
	for end, tried := 0, 0; end < len(source) && tried < maxClosers; end++ {
		if !strings.HasPrefix(source[end:], "}}") {
			continue
		}
		value, err := compile(source[:end])
		if err == nil {
			return value, source[end+2:], nil
		}
		firstErr = cmp.Or(firstErr, err)
		tried++
	}
	return nil, "", cmp.Or(firstErr, errors.New("a {{ is never closed by }}"))
}

func (t template) reads(variable string) bool {
	return slices.ContainsFunc(t, func(part templatePart) bool {
		return part.value.reads(variable)
	})
}

func (t template) fixedText() string {
	var text strings.Builder
	for _, part := range t {
		text.WriteString(part.text)
	}
	return text.String()
}

func (t template) render(in *scope) (string, error) {
	return t.renderEscaped(in, func(_, text string, part templatePart) (string, error) {
		if !part.value.needsScrubbing {
			return text, nil
		}
		return in.scrubber().Text(text), nil
	})
}

func (t template) expressions() []*expression {
	var expressions []*expression
	for _, part := range t {
		if part.value != nil {
			expressions = append(expressions, part.value)
		}
	}
	return expressions
}

// escapeFunc escapes the text of a part's value. before is the template's fixed text so far. It leaves out
// earlier values, so that one value cannot affect how another is escaped.
type escapeFunc func(before, text string, part templatePart) (string, error)

func (t template) renderEscaped(in *scope, escape escapeFunc) (string, error) {
	var out, fixed strings.Builder
	for _, part := range t {
		out.WriteString(part.text)
		if part.value == nil {
			continue
		}
		fixed.WriteString(part.text)
		value, err := part.value.output(in)
		if err != nil {
			return "", err
		}
		text, err := displayText(value)
		if err == nil {
			text, err = escape(fixed.String(), text, part)
		}
		if err != nil {
			return "", err
		}
		out.WriteString(text)
	}
	return out.String(), nil
}

// displayText formats a value for use in a sentence.
func displayText(value ref.Val) (string, error) {
	switch value := value.(type) {
	case *types.Err:
		return "", value
	case types.Double:
		return strconv.FormatFloat(float64(value), 'f', -1, 64), nil
	case *types.Optional:
		if !value.HasValue() {
			return "", nil
		}
		return displayText(value.GetValue())
	case traits.Lister:
		items, err := convertEach(value, displayText)
		return strings.Join(items, ", "), err
	case traits.Mapper:
		entries, err := convertEach(value, func(key ref.Val) (string, error) {
			text, err := displayText(value.Get(key))
			return fmt.Sprintf("%v: %s", key.Value(), text), err
		})
		slices.Sort(entries)
		return "{" + strings.Join(entries, ", ") + "}", err
	}
	text, ok := value.ConvertToType(types.StringType).(types.String)
	if !ok {
		return "", fmt.Errorf("a %s cannot be shown as text", value.Type().TypeName())
	}
	return string(text), nil
}

// convertEach converts the items of a CEL list, or the keys of a map. It stops at the first error.
func convertEach[T any](values traits.Iterable, convert func(ref.Val) (T, error)) ([]T, error) {
	converted := []T{}
	for each := values.Iterator(); each.HasNext() == types.True; {
		item, err := convert(each.Next())
		if err != nil {
			return nil, err
		}
		converted = append(converted, item)
	}
	return converted, nil
}
