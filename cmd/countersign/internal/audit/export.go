package audit

import (
	"bufio"
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Format is how an export is written.
type Format string

// The formats.
const (
	JSONL Format = "jsonl"
	CSV   Format = "csv"
)

type encoder interface {
	begin(header) error
	write(step) error
	finish(store.Checkpoint) error
}

func (f Format) encoder(out io.Writer) (encoder, error) {
	switch f {
	case JSONL:
		return jsonlEncoder{out, sha256.New()}, nil
	case CSV:
		return newCSVEncoder(out), nil
	default:
		return nil, fmt.Errorf("the format is jsonl or csv, not %q", f)
	}
}

// Export writes a selection, and verifies it on the way. A trail with faults is evidence too, so it is
// written to its end, and the report has the faults.
func Export(
	ctx context.Context, archive *store.Archive, selection Selection, format Format, out io.Writer, progress Progress,
) (*Report, error) {
	buffered := bufio.NewWriterSize(out, 64<<10)
	enc, err := format.encoder(buffered)
	if err != nil {
		return nil, err
	}
	w, err := newWalker(ctx, archive, selection)
	if err != nil {
		return nil, err
	}
	rules := &policy.Policy{}
	if w.inForce.ID > 0 {
		if rules, err = policy.Parse("the policy in force", w.inForce.Source, nil); err != nil {
			return nil, fmt.Errorf("cannot tell which arguments are secret, because the policy does not load: %w", err)
		}
	}
	if err := enc.begin(w.header); err != nil {
		return nil, err
	}
	report, err := w.verify(ctx, newChecker(w.header, nil), maskedBy(rules), progress, enc.write)
	if err != nil {
		return nil, err
	}
	if err := enc.finish(w.end); err != nil {
		return nil, err
	}
	return report, buffered.Flush()
}

type jsonlEncoder struct {
	out io.Writer
	sum hash.Hash
}

func (j jsonlEncoder) begin(h header) error { return j.encode(h) }

func (j jsonlEncoder) write(s step) error {
	if !s.Entry.IsValid() { // whatever was put in its place is kept, as a string
		s.Entry, _ = jsontext.AppendQuote(nil, s.Entry)
	}
	return j.encode(s.line)
}

func (j jsonlEncoder) finish(head store.Checkpoint) error {
	return j.encode(line{End: &end{head, digestOf(j.sum)}})
}

func (j jsonlEncoder) encode(value any) error {
	text, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	text = append(card.VisibleJSON(text), '\n')
	j.sum.Write(text)
	_, err = j.out.Write(text)
	return err
}
