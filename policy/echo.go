package policy

import (
	"bytes"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// A target may echo a secret argument in a fact. Rules need the true value. But an expression could turn it into
// something that no scrubber would recognise, so text for people is made from facts that are masked first.

// noteEchoes keeps a masked copy of the scope's facts, if they quote a secret.
func (s *scope) noteEchoes() {
	facts := s.intent.Facts
	masked := s.scrubber().JSON(facts)
	if !bytes.Equal(masked, facts) {
		s.maskedFacts, _ = decodeTree(masked) // masking keeps JSON valid
	}
}

// shown is the scope for text that people will read.
func (s *scope) shown() *scope {
	masked := s.masked()
	if s.maskedFacts == nil {
		return masked
	}
	shown := masked.fork()
	shown.original = s
	shown.trees["facts"] = s.maskedFacts
	shown.values["facts"] = (*shape)(nil).celValue(s.maskedFacts)
	shown.withTrueFacts = masked
	return shown
}

// evalOrMask gives the mask for a value that only the true facts can yield, such as a sum with a secret number.
func (e *expression) evalOrMask(in *scope) (ref.Val, error) {
	value, err := e.eval(in)
	if err == nil || in.withTrueFacts == nil {
		return value, err
	}
	_, err = e.eval(in.withTrueFacts)
	return types.String(Mask), err
}

// mayQuoteSecret reports whether an error of the expression could.
func (e *expression) mayQuoteSecret(in *scope) bool {
	return e.readsSecret || (in.maskedFacts != nil && e.reads("facts"))
}
