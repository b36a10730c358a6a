package starter_test

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jonboulle/clockwork"
	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/doctor"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/server"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/starter"
	"github.com/countersign-bot/countersign/policy"
)

// The test follows the printed steps. Its one edit to the files points them at the fake.
func TestOnePersonOnDiscordGetsToAnApprovedCard(t *testing.T) {
	const me, channel = "1100000000000000003", "1100000000000000005"
	guild := discordtest.Start(t, clockwork.NewRealClock())
	guild.AddChannel(channel)
	guild.SetUsers(discordtest.User{ID: me})
	var effects atomic.Int64
	worker := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { effects.Add(1) }))
	defer worker.Close()

	folder, steps := create(t, starter.Options{
		Platform: policy.Discord, Channel: channel, Users: []string{me},
		IDs: map[string]string{"application_id": discordtest.ApplicationID, "guild_id": discordtest.GuildID}, ExecutorURL: worker.URL,
	})
	t.Chdir(folder)
	must(t, os.WriteFile(filepath.FromSlash(find(t, `put the token in (\S+),`, steps)), []byte(discordtest.BotToken), 0o600))
	const path = "countersign.yaml"
	written, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, []byte(strings.Replace(string(written), "discord:\n", "discord:\n  api_url: "+guild.APIURL()+"\n", 1)), 0o600))
	if report := doctor.Examine(t.Context(), path); report.Faults() > 0 {
		t.Fatalf("doctor found: %+v", report)
	}

	gate := serve(t, path)
	guild.WaitReady()
	token, err := os.ReadFile(find(t, `\$\(cat (\S+)\)`, steps))
	must(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost,
		gate+find(t, `curl 'http://127.0.0.1:8080(\S+)'`, steps), strings.NewReader(find(t, `-d '(.*)'`, steps)))
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded") // as curl does
	var answer []byte
	var curl errgroup.Group
	curl.Go(func() error {
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		answer, err = io.ReadAll(response.Body)
		return err
	})

	must(t, guild.Press(me, guild.WaitMessage(channel, "dana@example.com"), "Approve and send").Err)
	must(t, curl.Wait())
	if state := find(t, `"state": ?"(\w+)"`, string(answer)); state != "executed" || effects.Load() != 1 {
		t.Errorf("the executor got %d calls, and the agent got %s", effects.Load(), answer)
	}
}

// serve runs a server until the test ends, and returns its URL.
func serve(t *testing.T, path string) string {
	loaded, err := settings.Load(path)
	must(t, err)
	s, err := server.New(t.Context(), server.Config{Settings: loaded, Clock: clockwork.NewRealClock(), Log: slog.New(slog.NewTextHandler(t.Output(), nil))})
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var running errgroup.Group
	running.Go(func() error { return s.Serve(t.Context(), listener) })
	t.Cleanup(func() { must(t, running.Wait()) })
	return "http://" + listener.Addr().String()
}
