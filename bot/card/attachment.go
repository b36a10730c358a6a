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

// extensions lists the media types that a chat app shows safely. Any other could run when opened, and gets .bin.
var extensions = map[string]string{
	"application/pdf": "pdf",
	"application/zip": "zip",
	"image/gif":       "gif",
	"image/jpeg":      "jpg",
	"image/png":       "png",
	"image/webp":      "webp",
	"text/plain":      "txt",
	"text/html":       "txt",
	"text/xml":        "txt",
}

// attach turns a base64 value into a file, and returns its row. Past the number of files that a message
// takes, the value stays text.
func (w *argumentWalk) attach(label, encoded string) Row {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(data) == 0 || len(w.files) == MaxFiles-1 { // an excerpt needs one file for its full text
		return textRow(label, encoded)
	}
	kind, _, _ := strings.Cut(http.DetectContentType(data), ";")
	file := File{Name: fmt.Sprintf("%s-file-%d.%s", w.id, len(w.files)+1, cmp.Or(extensions[kind], "bin")), Data: data}
	w.files = append(w.files, file)
	return Row{Label: label, Text: prose(plain("the file "), literal(file.Name),
		plainf(", %s, SHA-256 ", humanize.Bytes(uint64(len(data)))), literal(policy.DigestOf(data).Hex()))}
}
