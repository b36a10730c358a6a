package e2e

import (
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

// releases has a folder for each released schema, with what that program wrote and the generator that drove it.
const releases = "testdata/upgrade"

// An approval covers the executor's address, so the tests take turns at the one that the fixtures name.
const releasedExecutorAddress = "127.0.0.1:28461"

// upgrade is a world whose database and cards are as a released program left them. No server has started.
type upgrade struct {
	*world
	folder string

	StoppedAt  time.Time        `json:"stopped_at"`
	Checkpoint store.Checkpoint `json:"checkpoint"`
	// IDs names each proposal by its part in the generator's story.
	IDs map[string]string `json:"ids"`
}

// onEachFixture tells the story on that fixture of every release.
func onEachFixture(t *testing.T, name string, story func(*upgrade)) {
	folders, err := filepath.Glob(filepath.Join(releases, "*", name))
	if err != nil || len(folders) == 0 {
		t.Fatalf("no release has the fixture %q: %v", name, err)
	}
	for _, folder := range folders {
		t.Run(filepath.Base(filepath.Dir(folder))+"/"+name, func(t *testing.T) { story(newUpgrade(t, folder)) })
	}
}

func onEachRelease(t *testing.T, story func(*upgrade)) {
	sqlite, postgres := storetest.Databases(t)
	if sqlite {
		onEachFixture(t, "sqlite", story)
	}
	if postgres {
		onEachFixture(t, "postgres", story)
	}
}

func newUpgrade(t *testing.T, folder string) *upgrade {
	db := storetest.SQLite(t)
	if strings.HasPrefix(filepath.Base(folder), "postgres") {
		db = storetest.Postgres(t)
	}
	u := &upgrade{world: newWorld(t, db, withRegister), folder: folder}
	u.must(json.Unmarshal([]byte(u.file("state.json")), u))
	u.policy = u.file("../policy.yaml")
	u.settings = strings.NewReplacer("$DATABASE", string(db), "$SLACK_URL", u.slack.APIURL()).Replace(u.file("../countersign.yaml"))
	withSettings("slack:", keyLine+"slack:")(u.world)

	db.Exec(t, u.file("database.sql"))
	if db.IsPostgres() { // the database stands for the original, not for a dump of it
		db.Exec(t, `UPDATE secrets SET secret = concat(tableoid, ' ', txid_current() % 4294967296) WHERE id = 'origin'`)
	}
	u.repostCards()
	u.setClock(u.StoppedAt.Add(time.Minute))
	u.serveExecutors()
	return u
}

func (u *upgrade) file(name string) string {
	u.Helper()
	text, err := os.ReadFile(filepath.Join(u.folder, name))
	u.must(err)
	return string(text)
}

func (u *upgrade) id(part string) string {
	u.Helper()
	id, found := u.IDs[part]
	if !found {
		u.Fatalf("the fixture has no proposal %q", part)
	}
	return id
}

func (u *upgrade) setClock(to time.Time) { u.clock.Advance(to.Sub(u.clock.Now())) }

// repostCards posts each card at the time that its id names, so that the fake gives it the same id.
func (u *upgrade) repostCards() {
	for line := range strings.Lines(u.file("cards.jsonl")) {
		var card struct {
			Channel, TS, Text string
			Blocks            json.RawMessage
		}
		u.must(json.Unmarshal([]byte(line), &card))
		microseconds, err := strconv.ParseInt(strings.Replace(card.TS, ".", "", 1), 10, 64)
		u.must(err)
		u.setClock(time.UnixMicro(microseconds))

		response, err := agentClient.PostForm(u.slack.APIURL()+string(slacktest.PostMessage), url.Values{
			"token": {slacktest.BotToken}, "channel": {card.Channel}, "text": {card.Text}, "blocks": {string(card.Blocks)},
		})
		u.must(err)
		var posted struct{ TS, Error string }
		u.must(json.NewDecoder(response.Body).Decode(&posted))
		u.must(response.Body.Close())
		if posted.TS != card.TS {
			u.Fatalf("posting the card %s gave %+v", card.TS, posted)
		}
	}
}

func (u *upgrade) serveExecutors() {
	var listener net.Listener
	u.eventually(releasedExecutorAddress+" is free", func() bool {
		var err error
		listener, err = net.Listen("tcp", releasedExecutorAddress)
		return err == nil
	})
	mux := http.NewServeMux()
	mux.Handle("/", u.target.Config.Handler)
	mux.Handle("/records/", u.register)
	executors := &httptest.Server{Listener: listener, Config: &http.Server{Handler: mux}}
	executors.Start()
	u.Cleanup(func() {
		u.stopAll()
		executors.Close()
	})
}
