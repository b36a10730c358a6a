package console_test

import (
	"net/http"
	"testing"

	"github.com/countersign-bot/countersign/adapters/console"
	"github.com/countersign-bot/countersign/bot/card"
)

func TestFileIsADownloadForThoseWhoMaySeeItsCard(t *testing.T) {
	const path, content = emailPath + "/files/page.html", "<html><script>alert(1)</script>"
	b := newBrowser(t, console.Config{})
	b.gate.card.Files = []card.File{{Name: "page.html", Data: []byte(content)}}
	b.get(path).is(http.StatusUnauthorized)
	b.signIn("sam")
	b.get(path).is(http.StatusNotFound)

	b.signIn("priya")
	b.get(emailPath).has(`href="` + path + `"`)
	b.get(emailPath + "/files/other.txt").is(http.StatusNotFound)
	file := b.get(path).is(http.StatusOK)
	if file.body != content || file.header.Get("Content-Type") != "application/octet-stream" ||
		file.header.Get("Content-Disposition") != "attachment; filename=page.html" {
		t.Errorf("the download is %q, with %v", file.body, file.header)
	}
}
