package policy

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// shortestEncoded is the shortest secret that is looked for in base64 and hex. A shorter one matches by chance.
	shortestEncoded = 4
	// escapeLayers is how often a secret may have been escaped, as in a URL inside a URL.
	escapeLayers = 2
)

// Scrubber masks known secrets in text that might echo them, in time linear in the secrets and the text. Its output
// is for showing and storing: no decision may depend on it. The zero value masks nothing.
type Scrubber struct {
	secrets  []string
	known    map[string]bool
	shortest int
	// matcher is built when it is first needed. Most texts are too short to hold a large secret.
	matcher func() *matcher
}

// Scrubber returns a scrubber for the secret values in these arguments.
func (s Secrets) Scrubber(args jsontext.Value) Scrubber { return NewScrubber(s.values(args)...) }

// NewScrubber returns a scrubber for these values.
func NewScrubber(secrets ...string) Scrubber {
	s := Scrubber{known: map[string]bool{}}
	for _, secret := range secrets {
		if secret != "" && !s.known[secret] {
			s.known[secret] = true
			s.secrets = append(s.secrets, secret)
			s.shortest = min(cmp.Or(s.shortest, len(secret)), len(secret))
		}
	}
	s.matcher = sync.OnceValue(func() *matcher { return newMatcher(s.secrets) })
	return s
}

// Text returns prose without the secrets.
func (s Scrubber) Text(text string) string {
	return maskSpans(text, s.findEscaped(text, 1, escapeLayers))
}

// JSON returns a JSON text without the secrets, in its names or its values. What is not JSON becomes a string.
func (s Scrubber) JSON(text jsontext.Value) jsontext.Value {
	if len(s.secrets) == 0 {
		return text
	}
	return s.maskJSON(text, func(maskedToken) {})
}

// Finds reports whether a JSON text holds one of the secrets.
func (s Scrubber) Finds(text jsontext.Value) bool {
	found := false
	s.maskJSON(text, func(token maskedToken) { found = found || len(token.spans) > 0 })
	return found
}

// find returns where a value holds a secret, in order and without overlaps.
func (s Scrubber) find(text string) []span {
	if s.known[text] {
		return []span{{0, len(text)}}
	}
	return s.findEscaped(text, shortestWord, escapeLayers)
}

// findEscaped looks for the secrets of at least that length, under up to that many layers of escapes.
func (s Scrubber) findEscaped(text string, shortest, layers int) []span {
	if len(s.secrets) == 0 || len(text) < max(s.shortest, shortest) {
		return nil
	}
	found := s.matcher().find(text, shortest)
	if layers == 0 {
		return found
	}
	found = append(found, s.findEncoded(text)...)
	unescaped := func(decoded string) []span { return s.findEscaped(decoded, shortest, layers-1) }
	for _, e := range escapings {
		if strings.IndexByte(text, e.marker) >= 0 {
			found = append(found, decoder(e.decode).search(text, unescaped)...)
		}
	}

	slices.SortFunc(found, func(a, b span) int { return a.end - b.end })
	var joined []span
	for _, next := range found {
		joined = appendSpan(joined, next)
	}
	return joined
}

func (s Scrubber) findEncoded(text string) (found []span) {
	plain := func(decoded string) []span { return s.matcher().find(decoded, shortestEncoded) }
	for _, r := range radixes {
		if len(text)*r.bits < max(s.shortest, shortestEncoded)*8 {
			continue
		}
		for skip := range r.group {
			found = append(found, r.decoder(skip).search(text, plain)...)
		}
	}
	return found
}

// findInToken is find for a name or a value of JSON.
func (s Scrubber) findInToken(token jsonToken) []span {
	switch {
	case token.isName && len(token.text) < shortestWord:
		return nil
	case token.isNumber && !s.known[token.text]: // a number has no words and no encodings
		if len(s.secrets) == 0 || len(token.text) < max(s.shortest, longSecret) {
			return nil
		}
		return s.matcher().find(token.text, longSecret)
	default:
		return s.find(token.text)
	}
}

func maskSpans(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	var masked strings.Builder
	done := 0
	for _, secret := range spans {
		masked.WriteString(text[done:secret.start])
		masked.WriteString(Mask)
		done = secret.end
	}
	masked.WriteString(text[done:])
	return masked.String()
}

// maskedToken is a name or a value that contains [Mask] after masking. Its text is the original.
type maskedToken struct {
	jsonToken
	spans []span
	// altered means that more than its spans was changed.
	altered bool
}

// maskJSON masks the text, and reports each token of the output that contains [Mask], in order.
func (s Scrubber) maskJSON(text jsontext.Value, report func(maskedToken)) jsontext.Value {
	if len(text) == 0 {
		return text
	}
	if !text.IsValid() {
		text = mustCanonical(strings.ToValidUTF8(string(text), ""))
	}
	type member struct {
		object int64
		name   string
	}
	taken := map[member]bool{}
	clashes := 1
	return rewriteJSON(text, func(token jsonToken) jsonToken {
		spans := s.findInToken(token)
		masked := maskSpans(token.text, spans)
		if !strings.Contains(masked, Mask) {
			return token
		}
		valid := strings.ToValidUTF8(masked, "") // a secret that is not UTF-8 can split a character
		shown := valid
		if token.isName {
			for taken[member{token.parent, shown}] { // an object cannot repeat a name
				clashes++
				shown = valid + " " + strconv.Itoa(clashes)
			}
			taken[member{token.parent, shown}] = true
		}
		report(maskedToken{token, spans, shown != masked})
		token.text = shown
		token.isNumber = false
		return token
	})
}

// jsonToken is a name, a string or a number.
type jsonToken struct {
	text             string
	isName, isNumber bool
	// parent tells apart the objects and lists of one text.
	parent int64
}

// rewriteJSON passes each token of a valid JSON text through replace. It keeps their order, and every digit.
// If nothing is replaced it returns the text itself, and if the outcome would not be JSON it returns nil.
func rewriteJSON(text jsontext.Value, replace func(jsonToken) jsonToken) jsontext.Value {
	var out bytes.Buffer
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text))
	encoder := jsontext.NewEncoder(&out)
	parents := []int64{0}
	changed := false
	for {
		next, err := decoder.ReadToken()
		switch {
		case errors.Is(err, io.EOF) && !changed:
			return text
		case errors.Is(err, io.EOF):
			return bytes.TrimSpace(out.Bytes())
		case err != nil:
			return nil
		}

		switch kind := next.Kind(); kind {
		case '{', '[':
			parents = append(parents, decoder.InputOffset())
		case '}', ']':
			parents = parents[:len(parents)-1]
		case '"', '0':
			inside, position := decoder.StackIndex(decoder.StackDepth())
			token := jsonToken{
				text: next.String(), isName: inside == '{' && position%2 == 1, isNumber: kind == '0',
				parent: parents[len(parents)-1],
			}
			if replaced := replace(token); replaced != token {
				changed = true
				next, err = replaced.encode()
			}
		default: // true, false and null hold no secret
		}
		if err != nil || encoder.WriteToken(next) != nil {
			return nil
		}
	}
}

func (t jsonToken) encode() (jsontext.Token, error) {
	if !t.isNumber {
		return jsontext.String(t.text), nil
	}
	return jsontext.NewDecoder(strings.NewReader(t.text)).ReadToken()
}
