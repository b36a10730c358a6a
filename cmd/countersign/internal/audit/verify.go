package audit

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// maxLine bounds the memory that a file can claim.
const maxLine = 256 << 20

// Verify checks a database. Faults are in the report; an error means that it could not be read.
func Verify(
	ctx context.Context, archive *store.Archive, checkpoints []store.Checkpoint, progress Progress, pins ...Pin,
) (*Report, error) {
	w, err := newWalker(ctx, archive, Selection{})
	if err != nil {
		return nil, err
	}
	c := newChecker(w.header, checkpoints, pins...)
	c.stored = true
	return w.verify(ctx, c, asHashed, progress, func(step) error { return nil })
}

func (w *walker) verify(
	ctx context.Context, c *checker, describe recorder, progress Progress, visit func(step) error,
) (*Report, error) {
	err := w.walk(ctx, describe, progress, func(s step) error {
		c.check(s.line)
		return visit(s)
	})
	if err != nil {
		return nil, err
	}
	c.finish(w.end)
	c.count(w.census)
	return c.result(), nil
}

// VerifyExport checks what [Export] wrote as JSON Lines.
func VerifyExport(
	ctx context.Context, export io.Reader, checkpoints []store.Checkpoint, progress Progress, pins ...Pin,
) (*Report, error) {
	lines := &lineReader{Scanner: bufio.NewScanner(export), sum: sha256.New()}
	lines.Buffer(nil, maxLine)
	h, err := lines.header()
	if err != nil {
		return nil, err
	}
	c := newChecker(h, checkpoints, pins...)
	var closing *end
	for ctx.Err() == nil && lines.Scan() {
		l, err := decodeLine(lines.Bytes())
		if l.End != nil {
			closing = l.End
			break
		}
		if err != nil {
			c.faultf(c.at.Seq+1, "cannot be read: line %d is damaged or cut short", lines.count+1)
		} else {
			c.check(l)
		}
		lines.take()
		progress(lines.size)
	}
	more := closing != nil && lines.Scan()
	if err := errors.Join(ctx.Err(), lines.Err()); err != nil {
		return nil, fmt.Errorf("read the export: %w", err)
	}
	if closing == nil {
		c.faultf(c.at.Seq+1, "or the closing line is missing: the export was cut short")
		return c.result(), nil
	}
	c.finish(closing.Head)
	if more || closing.Digest != digestOf(lines.sum) {
		c.faultf(0, "the file is not as it was written: it does not match its closing line")
	}
	return c.result(), nil
}

// lineReader hashes each line that is taken as if it ended in LF, even if it ends in CRLF.
type lineReader struct {
	*bufio.Scanner
	sum         hash.Hash
	count, size int64
}

func (r *lineReader) take() {
	r.sum.Write(r.Bytes())
	r.sum.Write([]byte{'\n'})
	r.count++
	r.size += int64(len(r.Bytes())) + 1
}

func (r *lineReader) header() (h header, err error) {
	readable := r.Scan() && json.Unmarshal(r.Bytes(), &h) == nil
	switch {
	case r.Err() != nil:
		return h, fmt.Errorf("read the export: %w", r.Err())
	case !readable || h.Format != formatName:
		return h, errors.New("this is not an audit export in the format jsonl, " +
			"which is the only one that can be verified")
	case h.Version < 1 || h.Version > formatVersion:
		return h, fmt.Errorf("the export has version %d, and this program reads versions up to %d",
			h.Version, formatVersion)
	}
	r.take()
	return h, nil
}

// decodeLine undoes the escaping of hidden characters, which gives back the bytes that were hashed.
func decodeLine(text []byte) (line, error) {
	var l line
	if err := json.Unmarshal(text, &l, json.RejectUnknownMembers(true)); err != nil {
		return line{}, err
	}
	if l.End != nil && l.Entry == nil && l.Proposal == nil && l.Policy == nil {
		return l, nil
	}
	l.End = nil // it counts only on a line of its own
	err := l.Entry.Format()
	if err == nil && l.Proposal != nil && l.Proposal.Intent != nil {
		err = l.Proposal.Intent.Format()
	}
	return l, err
}

func digestOf(sum hash.Hash) policy.Digest {
	digest, _ := policy.ParseDigest(hex.EncodeToString(sum.Sum(nil)))
	return digest
}
