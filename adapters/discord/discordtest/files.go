package discordtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"slices"
)

const (
	maxFiles        = 10
	maxFileBytes    = 10 << 20
	maxRequestBytes = 25 << 20
)

// File is a file attached to a message.
type File struct {
	Name string
	Data []byte
}

var tooLarge = refuse(http.StatusRequestEntityTooLarge, 40005, "Request entity too large")

// unpack turns a multipart body into its JSON payload and its uploads. It leaves any other body as it is.
func (c *call) unpack() error {
	mediaType, params, _ := mime.ParseMediaType(c.Header.Get("Content-Type")) // admit refuses an unknown one
	if mediaType != "multipart/form-data" {
		return nil
	}
	parts := multipart.NewReader(bytes.NewReader(c.body), params["boundary"])
	c.body = []byte("{}")
	c.uploads = map[string]File{}
	for {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a body that breaks off gives a wrapped one
			return nil
		}
		if err != nil {
			return err
		}
		data, err := io.ReadAll(part)
		if err != nil {
			return err
		}
		if part.FormName() == "payload_json" {
			c.body = data
		} else {
			c.uploads[part.FormName()] = File{Name: part.FileName(), Data: data}
		}
	}
}

// amendWithFiles leaves the message with the files that the edit lists. If there is no list, it adds the uploads
// to the message's own. It needs the lock.
func (s *Server) amendWithFiles(m *storedMessage, c call) reply {
	var edit struct{ Attachments []struct{ ID json.Number } }
	if err := json.Unmarshal(c.body, &edit); err != nil {
		return invalidBody(err)
	}
	if len(c.uploads) > 0 && s.channels[m.channel].denied&AttachFiles != 0 {
		return missingPermissions
	}
	var files []File
	var parts []string
	for _, listed := range edit.Attachments {
		parts = append(parts, fmt.Sprintf("files[%s]", listed.ID))
	}
	if edit.Attachments == nil {
		files = slices.Clone(m.files)
		parts = slices.Sorted(maps.Keys(c.uploads))
	}
	var i inspection
	for _, part := range parts {
		file, sent := c.uploads[part]
		i.require(sent && file.Name != "", "%s is no named upload of this request", part)
		if len(file.Data) > maxFileBytes || c.ContentLength > maxRequestBytes {
			return tooLarge.blame("a file may have %d bytes, and a request %d", maxFileBytes, maxRequestBytes)
		}
		files = append(files, file)
	}
	i.count("attachments", len(files), 0, maxFiles)
	i.require(len(parts) == len(c.uploads), "the fake needs each upload listed once in attachments")
	if err := i.err(); err != nil {
		return invalidBody(err)
	}
	if answer := s.amend(m, c.body); answer.refused() {
		return answer
	}
	m.files = files
	return ok(s.messageObject(m))
}
