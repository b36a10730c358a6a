package discord_test

import (
	"errors"
	"net/http"
	"slices"
	"testing"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
)

func withFiles(files ...card.File) card.Card {
	c := proposal("A")
	c.Files = files
	return c
}

func TestFilesAreAttachedOnceAndOutlastAnUpdate(t *testing.T) {
	w := newWorld(t)
	c := withFiles(card.File{Name: "scan.bin", Data: []byte{0, 0xff}}, card.File{Name: "empty.txt", Data: []byte{}})
	m := w.post(c)
	equal(t, "files of a post", m.Files, nil)

	w.fake.FailNext(discordtest.UploadFile, 1, discordtest.StoredThen(http.StatusBadGateway))
	failsSaying(t, w.Attach(t.Context(), channel, m.ID, c), "502")
	succeeds(t, w.Attach(t.Context(), channel, m.ID, c))
	equal(t, "text", w.fake.Messages(channelID)[0].Text, m.Text)
	succeeds(t, w.Update(t.Context(), channel, m.ID, c))
	equal(t, "files", w.fake.Messages(channelID)[0].Files, []discordtest.File{discordtest.File(c.Files[0]), discordtest.File(c.Files[1])})
}

func TestRefusedFiles(t *testing.T) {
	w, file := newWorld(t), card.File{Name: "whole.txt", Data: []byte("all of it")}
	m := w.post(proposal("A"))
	attach := func(files ...card.File) error { return w.Attach(t.Context(), channel, m.ID, withFiles(files...)) }

	failsSaying(t, attach(slices.Repeat([]card.File{file}, card.MaxFiles+1)...), "50035")
	failsSaying(t, attach(card.File{Name: "huge.bin", Data: make([]byte, 10<<20+1)}), "40005")
	equal(t, "violations", len(w.fake.TakeViolations()), 2)

	w.fake.Deny(channelID, discordtest.AttachFiles)
	failsSaying(t, attach(file), "Attach Files")
	w.fake.Delete(m)
	equal(t, "gone", errors.Is(attach(file), bot.ErrMessageGone), true)
}
