package policy

import "math/bits"

const (
	// longSecret is the length from which a secret is masked wherever it occurs. A shorter one must be a whole word.
	longSecret = 8
	// shortestWord is the length under which a secret is masked in data, such as JSON or a path, only as a whole value.
	shortestWord = 3
)

// span is the bytes of a text from start up to end.
type span struct{ start, end int }

// matcher finds any number of secrets in one pass over a text. It is an Aho-Corasick automaton, because an
// agent chooses both the secrets and the text, and could make a simpler search take quadratic time.
type matcher struct {
	nodes []matchNode // the first is the root
	first [256]int32  // the children of the root
}

// matchNode stands for the bytes that lead to it from the root. Zero means "none" in its links.
type matchNode struct {
	child, sibling int32
	suffix         int32 // the node of the longest proper suffix
	long           int32 // the length of the longest long secret that ends here
	short          uint8 // has bit n set if a short secret of n bytes ends here
	label          byte
}

func newMatcher(secrets []string) *matcher {
	size := 1
	for _, secret := range secrets {
		size += len(secret)
	}
	m := &matcher{nodes: make([]matchNode, 1, size)}
	for _, secret := range secrets {
		m.add(secret)
	}
	m.linkSuffixes()
	return m
}

// plusAsSpace lets a secret match as a form or a query writes it.
func plusAsSpace(b byte) byte {
	if b == '+' {
		return ' '
	}
	return b
}

func (m *matcher) add(secret string) {
	var at int32
	for i := range len(secret) {
		label := plusAsSpace(secret[i])
		next := m.child(at, label)
		if next == 0 {
			next = int32(len(m.nodes))
			m.nodes = append(m.nodes, matchNode{label: label, sibling: m.nodes[at].child})
			m.nodes[at].child = next
		}
		if at == 0 {
			m.first[label] = next
		}
		at = next
	}
	if len(secret) >= longSecret {
		m.nodes[at].long = int32(len(secret))
	} else {
		m.nodes[at].short = 1 << len(secret)
	}
}

func (m *matcher) linkSuffixes() {
	for queue := []int32{0}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		for at := m.nodes[parent].child; at != 0; at = m.nodes[at].sibling {
			node := &m.nodes[at]
			if parent != 0 {
				node.suffix = m.step(m.nodes[parent].suffix, node.label)
			}
			node.long = max(node.long, m.nodes[node.suffix].long)
			node.short |= m.nodes[node.suffix].short
			queue = append(queue, at)
		}
	}
}

func (m *matcher) child(parent int32, label byte) int32 {
	if parent == 0 {
		return m.first[label]
	}
	at := m.nodes[parent].child
	for at != 0 && m.nodes[at].label != label {
		at = m.nodes[at].sibling
	}
	return at
}

func (m *matcher) step(at int32, label byte) int32 {
	for {
		if next := m.child(at, label); next != 0 || at == 0 {
			return next
		}
		at = m.nodes[at].suffix
	}
}

// find returns where the text holds a secret of at least that length, in order and without overlaps.
func (m *matcher) find(text string, shortest int) []span {
	var found []span
	var at int32
	for i := range len(text) {
		at = m.step(at, plusAsSpace(text[i]))
		end := i + 1
		length := int(m.nodes[at].long)
		if short := m.nodes[at].short >> shortest << shortest; length == 0 && short != 0 {
			length = longestWord(text, end, short)
		}
		if length > 0 {
			found = appendSpan(found, span{end - length, end})
		}
	}
	return found
}

// longestWord returns the length of the longest whole word that ends at end, or zero. Only the lengths whose
// bits are set are tried.
func longestWord(text string, end int, lengths uint8) int {
	if splitsWord(text, end) {
		return 0
	}
	for lengths != 0 {
		length := bits.Len8(lengths) - 1
		if !splitsWord(text, end-length) {
			return length
		}
		lengths &^= 1 << length
	}
	return 0
}

// appendSpan adds a span that ends no earlier than the others, and joins it to those that it overlaps.
func appendSpan(spans []span, next span) []span {
	for len(spans) > 0 && spans[len(spans)-1].end > next.start {
		next.start = min(next.start, spans[len(spans)-1].start)
		spans = spans[:len(spans)-1]
	}
	return append(spans, next)
}

func splitsWord(text string, i int) bool { return inWord(text, i-1) && inWord(text, i) }

// inWord counts re_123, 2030-01-31 and 123.50 as one word each. Only ASCII counts, because other scripts put
// no space between a number and a letter.
func inWord(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	inner := i > 0 && i < len(text)-1
	switch text[i] {
	case '_', '-':
		return inner && isAlphanumeric(text[i-1]) && isAlphanumeric(text[i+1])
	case '.':
		return inner && isDigit(text[i-1]) && isDigit(text[i+1])
	default:
		return isAlphanumeric(text[i])
	}
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isAlphanumeric(b byte) bool { return isDigit(b) || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' }
