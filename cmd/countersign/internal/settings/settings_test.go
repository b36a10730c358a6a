package settings_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy/yamlfile"
)

const (
	token         = "canary-0123456789abcdef01"
	signingSecret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3"
)

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, dir, text string) *settings.Settings {
	t.Helper()
	s, err := settings.Load(write(t, dir, "countersign.yaml", text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestADatabaseURLMayEndInALineBreak(t *testing.T) {
	const address = "postgres://countersign@127.0.0.1/countersign"
	t.Setenv("DATABASE_URL", address+"\n")
	if s := load(t, t.TempDir(), "database: ${DATABASE_URL}\nagents: {bot: {token: "+token+"}}"); s.Database != address {
		t.Errorf("the database is %q", s.Database)
	}
}

func TestDefaults(t *testing.T) {
	dir, start := t.TempDir(), time.Unix(0, 0)
	s := load(t, dir, "agents: {bot: {token: "+token+"}}\nexecutors: {shop: {url: 'https://example.com', secret: "+signingSecret+"}}")
	shop := s.Executors["shop"]
	for key, value := range map[string]struct{ got, want any }{
		"listen":      {s.Listen, "127.0.0.1:8080"},
		"public_url":  {s.Public() == nil, true},
		"database":    {s.Database, filepath.Join(dir, "countersign.db")},
		"policy":      {s.Policy, filepath.Join(dir, "policy.yaml")},
		"sweep":       {s.Sweep.Next(start).Sub(start), 10 * time.Second},
		"max_body":    {s.MaxBody, settings.Size(1 << 20)},
		"rate":        {s.Agents["bot"].Rate, 100},
		"credential":  {shop.Credential, "shop"},
		"timeout":     {shop.Timeout, 30 * time.Second},
		"concurrency": {shop.Concurrency, 8},
	} {
		if value.got != value.want {
			t.Errorf("%s is %v, want %v", key, value.got, value.want)
		}
	}
}

func TestPathsAreRelativeToTheFile(t *testing.T) {
	dir, absolute := t.TempDir(), filepath.Join(t.TempDir(), "gate.db")
	for written, want := range map[string]string{
		"../data/gate.db":                filepath.Join(filepath.Dir(dir), "data", "gate.db"),
		absolute:                         absolute,
		"postgres://db.example.com/gate": "postgres://db.example.com/gate",
	} {
		if got := load(t, dir, "database: "+written).Database; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEnvironmentIsExpandedOnceAndStaysText(t *testing.T) {
	t.Setenv("PORT", "9000")
	t.Setenv("TOKEN", "${PORT}: [not, yaml] #"+token+"\n")
	s := load(t, t.TempDir(), "listen: localhost:${PORT}\nmax_body: ${PORT}KB\nagents: {bot: {token: ['${TOKEN}', a$b"+token+"]}}")
	if s.Listen != "localhost:9000" || s.MaxBody != 9_000_000 {
		t.Errorf("got %s and %d", s.Listen, s.MaxBody)
	}
	if got, want := s.Agents["bot"].Tokens(), []string{"${PORT}: [not, yaml] #" + token, "a$b" + token}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCredentialFileIsReadAtEachUse(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "token", token)
	agent := load(t, dir, "agents: {bot: {token: {file: token}}}").Agents["bot"]
	for content, want := range map[string][]string{
		token + "-new\n":          {token + "-new"},
		"\ufeff" + token + "\r\n": {token},
		"short":                   nil,
		"":                        nil,
	} {
		write(t, dir, "token", content)
		if got := agent.Tokens(); !slices.Equal(got, want) {
			t.Errorf("%q gives %q, want %q", content, got, want)
		}
	}
}

func TestFaultsNameTheirLineAndNeverASecret(t *testing.T) {
	t.Setenv("EMPTY", "")
	t.Setenv("TOKEN", token)
	const shop = "executors: {shop: {url: 'https://example.com', "
	for _, test := range []struct{ text, cause string }{
		{"lisen: :80", `did you mean "listen"?`},
		{"listen: 8080", "must be host:port"},
		{"listen: localhost:80800", "must be host:port"},
		{"public_url: example.com", "must be a URL"},
		{"public_url: https://example.com/gate", "must have no path"},
		{"database: mysql://me:canary@db/gate", "must be a file path or a postgres:// URL"},
		{"database: host=db password=canary", "must be a file path or a postgres:// URL"},
		{"max_body: 1,5MB", "is not a size"},
		{"max_body: 2GiB", "up to 1GiB"},
		{"sweep: CRON_TZ=Mars/Olympus 0 18 * * *", "unknown time zone"},
		{"sweep: CRON_TZ=UTC", "is not a cron schedule"},
		{"sweep: 0 0 30 2 *", "never fires"},
		{"slack: {bot_token: canary}", "needs either app_token"},
		{"slack: {bot_token: canary, app_token: canary, signing_secret: canary}", "and not both"},
		{"slack: {app_token: canary}", `"bot_token" is missing`},
		{"agents: {a: {rate: 1}}", `"token" is missing`},
		{"agents: {a: {token: canary-0123456789abcdef}}", "at least 24 characters"},
		{"agents: {a: {token: " + token + "}, b: {token: [x" + token + ", '${TOKEN}']}}", "agents.b.token[1]: is also the token of a"},
		{"agents: {a: {token: 'canary${EMPTY}'}}", "EMPTY is not set"},
		{"agents: {a: {token: '${THE_TOKEN_OF_THE_SUPPORT_BOT'}}", "as ${NAME}"},
		{"agents: {a: {token: $THE_TOKEN_OF_THE_SUPPORT_BOT}}", "as ${NAME}"},
		{"agents: {a: {token: '${EMPTY:-canary}'}}", "as ${NAME}"},
		{"agents: {a: {token: ${TOKEN}}}", "needs quotes"},
		{"agents: {a: {token: *canary}}", "put the value in quotes"},
		{"agents: {a: {token: {file: gone}}}", "gone"},
		{"agents: {a: {token: {path: token}}}", `"file" is missing`},
		{"executors: {shop: {secret: " + signingSecret + "}}", `"url" is missing`},
		{"executors: {shop: {url: 'https://me:canary@example.com'}}", "must not hold a user name or password"},
		{shop + "}}", "needs a secret or headers"},
		{shop + "secret: canary}}", "must be whsec_"},
		{shop + `headers: {A: "canary\nB: c"}}}`, "is not a valid header"},
		{shop + "headers: {Key: canary, key: canary}}}", "is set twice"},
		{shop + "timeout: 30}}", "not a length of time"},

		{"metrics_listen: 9090", "must be host:port"},
		{"discord: {bot_token: canary}", `"guild_id" is missing`},
		{"discord: {public_key: canary}", "64 hexadecimal digits"},
		{"oidc: {client_secret: canary}", `"issuer" is missing`},
		{"retention: 7", "retention"},
		{"agents: {a: {callback: {secret: canary}}}", `callback.secret: must be whsec_`},
		{shop + "mcp: {command: x}}}", "must be a list"},
	} {
		path := write(t, t.TempDir(), "countersign.yaml", "policy: policy.yaml\n"+test.text+"\n")
		_, err := settings.Load(path)
		_, isFault := errors.AsType[*yamlfile.Error](err)
		if got := fmt.Sprint(err); !isFault || !strings.HasPrefix(got, path+":2: ") || !strings.Contains(got, test.cause) || strings.Contains(got, "canary") {
			t.Errorf("%s: got %s, want line 2 to say %q and quote no secret", test.text, got, test.cause)
		}
	}
}

func TestSweepIsReadInItsOwnZoneOnAnyHost(t *testing.T) {
	eveBeforeSummerTime := time.Date(2027, 3, 27, 18, 0, 0, 0, time.UTC)
	for schedule, want := range map[string]string{
		"CRON_TZ=Europe/Berlin 0 18 * * *": "2027-03-28T16:00:00Z",
		"0 18 * * *":                       "2027-03-28T18:00:00Z",
	} {
		sweep := load(t, t.TempDir(), "sweep: "+schedule).Sweep
		for _, host := range []*time.Location{time.UTC, time.FixedZone("Tokyo", 9*60*60)} {
			next := sweep.Next(eveBeforeSummerTime.In(host))
			if got := next.UTC().Format(time.RFC3339); got != want || sweep.Next(next).Sub(next) != 24*time.Hour {
				t.Errorf("%s in %s fires at %s and then %s, want %s and a day later", schedule, host, got, sweep.Next(next), want)
			}
		}
	}
}
