package policy

import (
	"html"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// decoder undoes one encoding wherever a text seems to use it. It emits each byte with the place that it came from.
// Decoding the text finds more than encoding the secret would, since encoders differ in what they escape.
type decoder func(text string, emit func(b byte, from span))

// search runs find on the decoded text, and returns the places in the text itself.
func (decode decoder) search(text string, find func(decoded string) []span) []span {
	var decoded strings.Builder
	decoded.Grow(len(text))
	decode(text, func(b byte, _ span) { decoded.WriteByte(b) })
	if decoded.String() == text {
		return nil
	}
	found := find(decoded.String())
	if len(found) == 0 {
		return nil
	}

	places := make([]span, 0, len(found))
	var offset, start int
	decode(text, func(_ byte, from span) {
		if len(found) == 0 {
			return
		}
		if offset == found[0].start {
			start = from.start
		}
		offset++
		if offset == found[0].end {
			places = append(places, span{start, from.end})
			found = found[1:]
		}
	})
	return places
}

// escaping is a syntax for escaping single characters, such as %41. Each escape starts with the marker.
type escaping struct {
	marker byte
	// read returns what the escape at the start of the text means, and its length. That is zero if there is none.
	read func(text string) (meaning string, length int)
}

var escapings = []escaping{{'%', readPercent}, {'&', readEntity}, {'\\', readBackslash}}

func (e escaping) decode(text string, emit func(byte, span)) {
	for i := 0; i < len(text); {
		meaning, length := text[i:i+1], 1
		if text[i] == e.marker {
			if unescaped, n := e.read(text[i:]); n > 0 {
				meaning, length = unescaped, n
			}
		}
		for j := range len(meaning) {
			emit(meaning[j], span{i, i + length})
		}
		i += length
	}
}

// hexAfter reads that many hexadecimal digits after the prefix.
func hexAfter(text, prefix string, digits int) (rune, bool) {
	text, ok := strings.CutPrefix(text, prefix)
	if !ok || len(text) < digits {
		return 0, false
	}
	var value rune
	for i := range digits {
		digit := hexDigits.values[text[i]]
		if digit < 0 {
			return 0, false
		}
		value = value<<4 | rune(digit)
	}
	return value, true
}

func readPercent(text string) (string, int) {
	if value, ok := hexAfter(text, "%", 2); ok {
		return string([]byte{byte(value)}), len("%00")
	}
	return "", 0
}

func readEntity(text string) (string, int) {
	const longest = len("&DiacriticalGrave;")
	entity := text[:strings.IndexByte(text[:min(len(text), longest)], ';')+1]
	if meaning := html.UnescapeString(entity); utf8.RuneCountInString(meaning) == 1 {
		return meaning, len(entity)
	}
	return "", 0
}

// readBackslash knows the escapes of JSON, and those that Go and Python add when they quote a string.
func readBackslash(text string) (string, int) {
	const unit = len(`\u0000`)
	if high, ok := hexAfter(text, `\u`, 4); ok && utf16.IsSurrogate(high) {
		low, _ := hexAfter(text[unit:], `\u`, 4)
		if pair := utf16.DecodeRune(high, low); pair != utf8.RuneError {
			return string(pair), 2 * unit
		}
	}
	if len(text) > 1 && strings.IndexByte(`/'"`, text[1]) >= 0 {
		return text[1:2], 2
	}
	value, multibyte, rest, err := strconv.UnquoteChar(text, 0)
	switch {
	case err != nil:
		return "", 0
	case multibyte:
		return string(value), len(text) - len(rest)
	default:
		return string([]byte{byte(value)}), len(text) - len(rest)
	}
}

// radix is a way to write bytes as digits.
type radix struct {
	values [256]int8 // -1 for a byte that is not a digit
	bits   int       // per digit
	group  int       // how many digits make a whole number of bytes
}

const base64Letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

var (
	hexDigits    = newRadix(4, 2, "0123456789abcdef", "0123456789ABCDEF")
	base64Digits = newRadix(6, 4, base64Letters+"+/", base64Letters+"-_")
	radixes      = []*radix{hexDigits, base64Digits}
)

func newRadix(bits, group int, alphabets ...string) *radix {
	r := &radix{bits: bits, group: group}
	for b := range r.values {
		r.values[b] = -1
		for _, alphabet := range alphabets {
			r.values[b] = max(r.values[b], int8(strings.IndexByte(alphabet, byte(b))))
		}
	}
	return r
}

// decoder decodes each run of digits, ignoring its first skip digits. Other text may come right before the
// encoded part, so callers try every alignment.
func (r *radix) decoder(skip int) decoder {
	return func(text string, emit func(byte, span)) {
		var run, held, buffer, previous int
		for i := range len(text) {
			digit := r.values[text[i]]
			switch {
			case text[i] == '\n' || text[i] == '\r': // encoders wrap long lines
				continue
			case digit < 0:
				if run > 0 {
					emit(0, span{i, i + 1}) // keeps two runs apart
				}
				run, held = 0, 0
				continue
			case run >= skip:
				buffer = buffer<<r.bits | int(digit)
				held += r.bits
			}
			if held >= 8 {
				held -= 8
				emit(byte(buffer>>held), span{previous, i + 1})
			}
			previous = i
			run++
		}
	}
}
