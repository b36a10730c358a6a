package policy

import (
	"cmp"
	"net/url"
	"strings"

	"cel.dev/cel-go/common/types"
	"golang.org/x/net/http/httpguts"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

func compileTemplate(at yamlfile.Place, text string, compile func(string) (*expression, error)) template {
	compiled, err := parseTemplate(text, compile)
	if err != nil {
		at.Faultf("%v", err)
	}
	return compiled
}

// fixedPath is what a path may hold outside its expressions.
var fixedPath = lazyRegexp(`^(?:[A-Za-z0-9\-._~!$&'()*+,;=:@/?\[\]]|%[0-9A-Fa-f]{2})*$`)

func compilePath(at yamlfile.Place, text string, compile func(string) (*expression, error)) template {
	path := compileTemplate(at, text, compile)
	if len(path) > 0 && (!strings.HasPrefix(path[0].text, "/") || strings.HasPrefix(path[0].text, "//")) {
		at.Faultf("must start with one /; the host comes from the executor's url")
	}
	for _, part := range path {
		if !fixedPath().MatchString(part.text) {
			at.Faultf("must be percent-encoded outside {{ }}, and hold no #")
		}
	}
	return path
}

// nullError means that a value which goes into an address is null. The word "null" would name something else.
type nullError struct{ field string }

func (e *nullError) Error() string { return e.field + " is null, so it cannot go into a path" }

// renderAddress is renderEscaped for a path or a link.
func (t template) renderAddress(in *scope, escape escapeFunc) (string, error) {
	return t.renderEscaped(in, func(before, text string, part templatePart) (string, error) {
		if text == "null" && !strings.Contains(before, "?") {
			if value, _ := part.value.eval(in); value == types.NullValue {
				return "", &nullError{part.field()}
			}
		}
		return escape(before, text, part)
	})
}

// renderPath escapes each value for its place: a segment before the ?, and a query's value after it.
func (t template) renderPath(in *scope) (string, error) {
	path, err := t.renderAddress(in, func(before, text string, part templatePart) (string, error) {
		switch {
		case strings.Contains(before, "?"):
			return url.QueryEscape(text), nil
		case text == "" || text == "." || text == "..":
			return "", Invalid(part.field(), "cannot be empty, . or .. where it goes into a path")
		default:
			return url.PathEscape(text), nil
		}
	})
	return cmp.Or(path, "/"), err
}

// renderHeader keeps each value inside the header, and inside any quotes around it.
func (t template) renderHeader(in *scope) (string, error) {
	return t.renderEscaped(in, func(before, text string, part templatePart) (string, error) {
		if !httpguts.ValidHeaderFieldValue(text) {
			return "", Invalid(part.field(),
				"cannot hold a line break or a control character where it goes into a header")
		}
		unescaped := strings.NewReplacer(`\\`, "", `\"`, "").Replace(before)
		if inQuotes := strings.Count(unescaped, `"`)%2 == 1; inQuotes {
			return strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text), nil
		}
		return text, nil
	})
}

// field names what an expression reads, for an error.
func (part templatePart) field() string {
	return cmp.Or(strings.Join(referenceOf(part.value.tree.NativeRep().Expr()), "."), "args")
}
