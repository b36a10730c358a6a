package policy

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Result is what is stored of a reply, with its secrets masked. Each mask records which secret argument it hides,
// so that `verify` and `undo` can restore the true values from the intent.
type Result struct {
	JSON  jsontext.Value
	Masks Masks
	// The masks refer to Secrets and Args. Both are the proposal's own, even if the policy has changed since.
	Secrets Secrets
	Args    jsontext.Value
}

// Masks has an entry for each name or value of a result that reads [Mask], in the order of the text.
// It is nil if the masks were not recorded. Any such text may then hide a secret.
type Masks []MaskedText

// MaskedText says how to get back the true text of a name or a value.
type MaskedText struct {
	// Sources has an entry for each [Mask] in it: the position of a value among the secret arguments, counted from 1,
	// or 0 where the reply itself contained "[secret]". It is empty if the text cannot be restored.
	Sources []int `json:"sources,omitempty"`
	Number  bool  `json:"number,omitzero"`
}

// Keep masks the secret arguments and the executor's credentials in a reply.
func (s Secrets) Keep(args, reply jsontext.Value, credentials Scrubber) Result {
	values := s.values(args)
	positions := make(map[string]int, len(values))
	for i, value := range values {
		positions[value] = i + 1
	}
	kept := Result{Masks: Masks{}, Secrets: s, Args: args}
	scrubber := NewScrubber(slices.Concat(values, credentials.secrets)...)
	kept.JSON = scrubber.maskJSON(reply, func(token maskedToken) {
		kept.Masks = append(kept.Masks, MaskedText{Sources: token.sources(positions), Number: token.isNumber})
	})
	return kept
}

// sources returns nil if the token held anything but plain copies of secret arguments.
func (t maskedToken) sources(positions map[string]int) []int {
	if t.altered {
		return nil
	}
	literals := func(text string) []int { return make([]int, strings.Count(text, Mask)) }
	var sources []int
	done := 0
	for _, secret := range t.spans {
		position, isArgument := positions[t.text[secret.start:secret.end]]
		if !isArgument {
			return nil
		}
		sources = append(sources, literals(t.text[done:secret.start])...)
		sources = append(sources, position)
		done = secret.end
	}
	return append(sources, literals(t.text[done:])...)
}

// restore returns the true text, if it can be restored.
func (m MaskedText) restore(masked string, values []string) (string, bool) {
	parts := strings.Split(masked, Mask)
	if len(m.Sources) != len(parts)-1 {
		return "", false
	}
	var text strings.Builder
	text.WriteString(parts[0])
	for i, source := range m.Sources {
		switch {
		case source == 0:
			text.WriteString(Mask)
		case source < 0 || source > len(values):
			return "", false
		default:
			text.WriteString(values[source-1])
		}
		text.WriteString(parts[i+1])
	}
	return text.String(), true
}

// restoredResult is a result as expressions get it.
type restoredResult struct {
	json jsontext.Value
	// unknown holds the texts that are still masked, such as those that echoed a credential.
	unknown map[string]bool
	tree    any
}

func (r Result) restore() restoredResult {
	restored := restoredResult{unknown: map[string]bool{}}
	if len(r.JSON) == 0 {
		return restored
	}
	values := r.Secrets.values(r.Args)
	masks := r.Masks
	restored.json = rewriteJSON(r.JSON, func(token jsonToken) jsonToken {
		if !strings.Contains(token.text, Mask) {
			return token
		}
		var mask MaskedText
		if len(masks) > 0 {
			mask, masks = masks[0], masks[1:]
		}
		if text, ok := mask.restore(token.text, values); ok {
			token.text = text
			token.isNumber = mask.Number
		} else {
			restored.unknown[token.text] = true
		}
		return token
	})
	restored.tree, _ = decodeTree(restored.json) // an empty result has no tree, and isCompleteFor checks for that
	return restored
}

// isCompleteFor reports whether every part of the result that the expressions can read has been restored.
func (r restoredResult) isCompleteFor(expressions ...*expression) bool {
	for _, e := range expressions {
		if !e.reads("result") {
			continue
		}
		for _, use := range e.uses("result") {
			if len(r.json) == 0 || r.unknownAt(r.tree, selectedPath(use)) {
				return false
			}
		}
	}
	return true
}

// unknownAt reports whether anything is masked on the way along the path, or under its end. It looks through lists.
func (r restoredResult) unknownAt(value any, path []string) bool {
	switch value := value.(type) {
	case string:
		return r.unknown[value]
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return r.unknownAt(item, path) })
	case map[string]any:
		if len(path) > 0 {
			if field, present := value[path[0]]; present {
				return r.unknownAt(field, path[1:])
			}
		}
		for name, field := range value {
			if r.unknown[name] || len(path) == 0 && r.unknownAt(field, nil) {
				return true
			}
		}
	}
	return false
}
