// Package audit verifies and exports the audit trail. A database and an export are both read as a header,
// lines and an end, so one checker serves both, and neither is ever held whole.
package audit

import (
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	formatName    = "countersign-audit"
	formatVersion = 2 // version 1 lacks the hashes of records, and is read alike
)

// Progress is called now and then with how far a run has got: in entries, or in bytes of an export.
type Progress func(done int64)

// header opens an export.
type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	// Head is where the chain ended when the reading began, and HeadAt the time of that entry.
	Head   store.Checkpoint `json:"head"`
	HeadAt time.Time        `json:"head_at,omitzero"`
	Selection
}

// line is one entry, with the record that it introduces.
type line struct {
	Seq   int64          `json:"seq,omitzero"`
	Entry jsontext.Value `json:"entry,omitzero"`
	Hash  string         `json:"hash,omitzero"`
	// Previous is the hash of the entry before, if the selection leaves that out.
	Previous string    `json:"previous,omitzero"`
	Proposal *proposal `json:"proposal,omitzero"`
	Policy   *source   `json:"policy,omitzero"`
	// End stands alone, on the last line.
	End *end `json:"end,omitzero"`
}

// end closes an export.
type end struct {
	// Head is how far the chain was read.
	Head store.Checkpoint `json:"head"`
	// Digest is that of all the bytes before this line.
	Digest policy.Digest `json:"digest"`
}

// source is a policy file, byte for byte. One in UTF-16 cannot be text.
type source struct {
	Text   string `json:"source,omitzero"`
	Base64 []byte `json:"source_base64,omitempty"`
}

func newSource(file []byte) *source {
	if utf8.Valid(file) {
		return &source{Text: string(file)}
	}
	return &source{Base64: file}
}

func (s source) bytes() []byte { return append([]byte(s.Text), s.Base64...) }

func (s source) digest() policy.Digest { return policy.DigestOf(s.bytes()) }
