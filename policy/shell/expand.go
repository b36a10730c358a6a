package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const (
	globCharacters = "*?["
	notANumber     = "it does arithmetic on text that is not known to be a number"
)

// fields expands the words of a command. Any fault is recorded in c.
func (w *walker) fields(c *Command, nodes []*syntax.Word, in state) (fields []word) {
	for _, node := range nodes {
		braced := *node // SplitBraces changes it, and a loop comes here again
		if text := w.textOf(node); strings.Contains(text, "{") && w.spend(braceSteps(text)) {
			syntax.SplitBraces(&braced)
		}
		for variant, err := range expand.BracesSeq(nil, &braced) {
			if err != nil || !w.spend(1+len(variant.Parts)/4) {
				c.doubt("it expands to too many words")
				return fields
			}
			for _, field := range w.split(c, variant, in) {
				w.spend(len(field.text) / bytesPerStep)
				if field.kind != exact {
					field.source = brief(w.textOf(node))
				}
				fields = append(fields, field)
			}
		}
	}
	return fields
}

// braceSteps is the price of a word's braces, which is paid before they are expanded.
func braceSteps(text string) int { return strings.Count(text, "{") * strings.Count(text, ",") / 4 }

// split expands one word, outside quotes.
func (w *walker) split(c *Command, node *syntax.Word, in state) []word {
	var joined word
	isQuoted := false
	for i, part := range node.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			joined = joined.followedBy(w.bare(part.Value, i == 0))
		case *syntax.SglQuoted, *syntax.DblQuoted:
			isQuoted = true
			joined = joined.followedBy(w.part(c, part, in))
		default:
			pieces := splitAtBlanks(w.expansion(c, part, in))
			if len(node.Parts) == 1 {
				return pieces
			}
			if len(pieces) != 1 {
				pieces = []word{{kind: starting, many: true}}
			}
			joined = joined.followedBy(pieces[0])
		}
	}
	if joined.is("") && !isQuoted {
		return nil
	}
	return []word{joined}
}

// splitAtBlanks does to the values of an expansion what the shell does outside quotes.
func splitAtBlanks(values []word) (pieces []word) {
	for _, value := range values {
		switch {
		case value.kind == starting, strings.ContainsAny(value.text, " \t\n"):
			pieces = append(pieces, splitText(value)...)
		case value.kind == exact && strings.ContainsAny(value.text, globCharacters):
			pieces = append(pieces, word{text: value.text, kind: matching, many: true})
		case !value.is(""):
			pieces = append(pieces, value)
		}
	}
	return pieces
}

// splitText resolves only plain words with single spaces between them.
func splitText(value word) (pieces []word) {
	texts := strings.Split(value.text, " ")
	if value.kind != exact || slices.Contains(texts, "") || strings.ContainsAny(value.text, "\t\n"+globCharacters) {
		return []word{{kind: starting, many: true}}
	}
	for _, text := range texts {
		pieces = append(pieces, literal(text))
	}
	return pieces
}

// bare reads text outside quotes.
func (w *walker) bare(text string, startsWord bool) word {
	var home word
	if user, _, _ := strings.Cut(text, "/"); startsWord && strings.HasPrefix(user, "~") {
		if user != "~" {
			return unresolved()
		}
		home = literal(w.place.Home)
		text = text[1:]
	}
	plain := literal(unescape(text, func(byte) bool { return true }))
	if text != "[" && text != `\[` && hasGlob(text) {
		plain.kind = matching
		plain.many = true
	}
	return home.followedBy(plain)
}

func hasGlob(text string) bool {
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' {
			i++
		} else if strings.IndexByte(globCharacters, text[i]) >= 0 {
			return true
		}
	}
	return false
}

func unescape(text string, isEscapable func(byte) bool) string {
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && isEscapable(text[i+1]) {
			i++
		}
		plain.WriteByte(text[i])
	}
	return plain.String()
}

// value expands a word that is not split, such as an assignment's. The node may be nil.
func (w *walker) value(c *Command, node *syntax.Word, in state) (joined word) {
	if node == nil {
		return joined
	}
	for i, part := range node.Parts {
		if text, isBare := part.(*syntax.Lit); isBare {
			plain := w.bare(text.Value, i == 0).single()
			if plain.kind == matching {
				plain.kind = exact
			}
			joined = joined.followedBy(plain)
		} else {
			joined = joined.followedBy(w.part(c, part, in))
		}
	}
	return joined
}

// part expands a part of a word as it does inside double quotes.
func (w *walker) part(c *Command, node syntax.WordPart, in state) (joined word) {
	switch node := node.(type) {
	case *syntax.Lit:
		return literal(unescape(node.Value, func(b byte) bool { return strings.IndexByte("$`\"\\", b) >= 0 }))
	case *syntax.SglQuoted:
		if before, _, escapes := strings.Cut(node.Value, `\`); node.Dollar && escapes {
			return word{text: before, kind: starting}
		}
		return literal(node.Value)
	case *syntax.DblQuoted:
		for _, inner := range node.Parts {
			joined = joined.followedBy(w.part(c, inner, in))
		}
		return joined
	default:
		values := w.expansion(c, node, in)
		if len(values) != 1 {
			return unresolved()
		}
		if parameter, ok := node.(*syntax.ParamExp); ok && parameter.Index == nil && parameter.Param.Value == "@" {
			return word{kind: starting, many: true}
		}
		return values[0].single()
	}
}

// expansion returns the values of a part that starts with $, a backquote, <( or >(.
func (w *walker) expansion(c *Command, node syntax.WordPart, in state) []word {
	switch node := node.(type) {
	case *syntax.ParamExp:
		return []word{w.parameter(c, node, in)}
	case *syntax.CmdSubst:
		if output := w.list(node.Stmts, in).output; output != nil {
			return output
		}
	case *syntax.ProcSubst:
		in.input = nil
		w.list(node.Stmts, in)
		return []word{literal("/dev/stdin")}
	case *syntax.ArithmExp:
		w.arithmetic(c, node.X, in)
		return []word{anyNumber()}
	default:
		c.doubt("it uses shell syntax that is not checked")
		w.nested(node, in)
	}
	return []word{unresolved()}
}

var assignsOrEvaluates = []syntax.ParExpOperator{syntax.AssignUnset, syntax.AssignUnsetOrNull, syntax.OtherParamOps}

func (w *walker) parameter(c *Command, node *syntax.ParamExp, in state) word {
	index, _ := node.Index.(*syntax.Word)
	hasOddIndex := node.Index != nil && (index == nil || !isDigits(index.Lit()))
	hasOddOperator := node.Exp != nil && slices.Contains(assignsOrEvaluates, node.Exp.Op)
	if node.Param == nil || node.Excl || hasOddIndex || hasOddOperator {
		c.doubt("it uses a kind of expansion that is not checked")
		w.nested(node, in)
		return unresolved()
	}
	value := w.variable(c, node.Param.Value, in)
	switch {
	case node.Slice != nil:
		w.arithmetic(c, node.Slice.Offset, in)
		w.arithmetic(c, node.Slice.Length, in)
	case node.Repl != nil:
		w.value(c, node.Repl.Orig, in)
		w.value(c, node.Repl.With, in)
	case node.Exp != nil:
		w.value(c, node.Exp.Word, in)
	case node.Length:
		return anyNumber()
	case node.Index == nil || value.numeric:
		return value
	}
	return unresolved()
}

// arithmetic accepts only numbers, since Bash evaluates any other text, with the commands in it.
func (w *walker) arithmetic(c *Command, node syntax.ArithmExpr, in state) {
	switch node := node.(type) {
	case nil:
	case *syntax.Word:
		value := w.value(c, node, in)
		if named, isSet := in.variables[node.Lit()]; isSet {
			value = named
		}
		if !value.isNumber() {
			c.doubt(notANumber)
		}
	case *syntax.ParenArithm:
		w.arithmetic(c, node.X, in)
	case *syntax.UnaryArithm:
		w.arithmetic(c, node.X, in)
	case *syntax.BinaryArithm:
		w.arithmetic(c, node.X, in)
		w.arithmetic(c, node.Y, in)
	default:
		c.doubt(notANumber)
	}
}
