package card

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/countersign-bot/countersign/policy"
)

// extensions holds the kinds that a chat app shows safely. Whatever else could run when opened is a .bin.
var extensions = map[string]string{
	"application/pdf": "pdf", "application/zip": "zip", "image/gif": "gif", "image/jpeg": "jpg", "image/png": "png", "image/webp": "webp",
	"text/plain": "txt", "text/html": "txt", "text/xml": "txt",
}

// attach turns a base64 value into a file, and returns its row. Past the number of files that a message
// takes, the value stays text.
func (w *argumentWalk) attach(label, encoded string) Row {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(data) == 0 || len(w.files) == MaxFiles-1 { // one is kept for the whole of an excerpt
		return textRow(label, encoded)
	}
	kind, _, _ := strings.Cut(http.DetectContentType(data), ";")
	file := File{Name: fmt.Sprintf("%s-file-%d.%s", w.id, len(w.files)+1, cmp.Or(extensions[kind], "bin")), Data: data}
	w.files = append(w.files, file)
	return Row{Label: label, Text: prose(plain("the file "), literal(file.Name),
		plainf(", %s, SHA-256 ", humanize.Bytes(uint64(len(data)))), literal(policy.DigestOf(data).Hex()))}
}
