package hook

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// receiptLifetime is how long the receipt of a call that never ended is kept.
const receiptLifetime = 24 * time.Hour

// A receipt carries a call's key from the event before it to the event after it. It is a file in the user's cache,
// named after what both events hold. It grants nothing: it only says which proposal to report on.
type receipt struct {
	Key      string `json:"key"`
	EditNote string `json:"edit_note,omitzero"`
}

// receiptPlace returns the folder of all receipts, and how the names of this call's receipts start.
func receiptPlace(session, tool string, input jsontext.Value) (folder, prefix string, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", "", err
	}
	text, err := canonical(input)
	if err != nil {
		return "", "", err
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %s", session, tool, text))
	return filepath.Join(cache, "countersign", "calls"), fmt.Sprintf("%x-", digest), nil
}

func (r receipt) save(session, tool string, input jsontext.Value) error {
	folder, prefix, err := receiptPlace(session, tool, input)
	if err != nil {
		return err
	}
	text, err := encode(r)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	name := fmt.Sprintf("%s%d-%s", prefix, time.Now().UnixNano(), r.Key)
	draft := filepath.Join(folder, r.Key) // a call that is just like this one must not read half a receipt
	if err := os.WriteFile(draft, text, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, filepath.Join(folder, name))
}

// takeReceipt removes and returns the call's newest receipt. An older one may be of a call that never began.
func takeReceipt(session, tool string, input jsontext.Value) (r receipt, found bool, err error) {
	folder, prefix, err := receiptPlace(session, tool, input)
	if err != nil {
		return r, false, err
	}
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return r, false, err
	}
	defer removeExpired(folder, entries)
	for _, entry := range slices.Backward(entries) {
		if !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		text, err := os.ReadFile(path)
		if err == nil && os.Remove(path) == nil { // otherwise a parallel call has taken it
			err = json.Unmarshal(text, &r)
			return r, err == nil, err
		}
	}
	return r, false, nil
}

func removeExpired(folder string, entries []fs.DirEntry) {
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > receiptLifetime {
			_ = os.Remove(filepath.Join(folder, entry.Name())) // the next call tries again
		}
	}
}
