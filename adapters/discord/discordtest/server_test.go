package discordtest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/jonboulle/clockwork"
)

const (
	channelID = "100"
	userID    = "200"
	messages  = "/channels/" + channelID + "/messages"
	commands  = "/applications/" + ApplicationID + "/guilds/" + GuildID + "/commands"
	card      = `{"content":"Deploy?","nonce":"n","enforce_nonce":true,
		"components":[{"type":1,"components":[{"type":2,"style":1,"label":"Approve","custom_id":"a"}]}]}`
)

func start(t *testing.T) (*Server, *clockwork.FakeClock) {
	clock := clockwork.NewFakeClock()
	s := Start(t, clock)
	s.AddChannel(channelID)
	return s, clock
}

func expect(t *testing.T, s *Server, status int, verb, path, body string) {
	t.Helper()
	request := httptest.NewRequest(verb, s.APIURL()+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bot "+BotToken)
	request.Header.Set("User-Agent", "DiscordBot (https://example.com, 1)")
	request.Header.Set("Content-Type", "application/json")
	response := httptest.NewRecorder()
	s.web.Config.Handler.ServeHTTP(response, request)
	if response.Code != status {
		t.Errorf("%s %s = %d %s, want %d", verb, path, response.Code, response.Body, status)
	}
}

func expectViolations(t *testing.T, s *Server, want int) {
	t.Helper()
	if got := s.TakeViolations(); len(got) != want {
		t.Errorf("violations = %q, want %d", got, want)
	}
}

func TestRefusesInvalidBodies(t *testing.T) {
	long := `{"description":"` + strings.Repeat("x", 3001) + `"}`
	for name, c := range map[string]struct{ verb, path, body string }{
		"empty":          {"POST", messages, `{}`},
		"long content":   {"POST", messages, `{"content":"` + strings.Repeat("😀", 1001) + `"}`},
		"long embeds":    {"POST", messages, `{"embeds":[` + long + `,` + long + `]}`},
		"no custom_id":   {"POST", messages, strings.Replace(card, `"a"`, `""`, 1)},
		"both cursors":   {"GET", messages + "?before=2&after=1", ""},
		"capital letter": {"PUT", commands, `[{"name":"Gate","description":"d"}]`},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := start(t)
			expect(t, s, http.StatusBadRequest, c.verb, c.path, c.body)
			expectViolations(t, s, 1)
		})
	}
}

func TestRefusesWhatTheDescriptionForbids(t *testing.T) {
	s, _ := start(t)
	if s.schemas == nil {
		t.Skip("COUNTERSIGN_TEST_DATA is not set")
	}
	expect(t, s, http.StatusBadRequest, "POST", messages, strings.Replace(card, `"style":1`, `"style":99`, 1))
	expectViolations(t, s, 1)
}

func TestNonceExpires(t *testing.T) {
	s, clock := start(t)
	for _, step := range []time.Duration{0, 0, nonceLife} {
		clock.Advance(step)
		expect(t, s, http.StatusOK, "POST", messages, card)
	}
	if got := len(s.Messages(channelID)); got != 2 {
		t.Errorf("%d messages, want 2", got)
	}
}

func TestGatewayInteractionTakesOneCallback(t *testing.T) {
	s, clock := start(t)
	expect(t, s, http.StatusOK, "PUT", commands, `[{"name":"gate","description":"d","default_member_permissions":"0",
		"options":[{"type":1,"name":"help","description":"d"}]}]`)
	if ack := s.Command(userID, "help", map[string]string{"topic": "x"}); ack.Err == nil {
		t.Error("an unregistered option was delivered")
	}
	conn, response, err := websocket.DefaultDialer.Dial(s.socketURL(socketPath)+"?v=10&encoding=json", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	defer conn.Close()
	if err := conn.WriteJSON(object{"op": opIdentify, "d": object{"token": BotToken, "intents": 0, "properties": object{}}}); err != nil {
		t.Fatal(err)
	}
	acked := make(chan Ack, 1)
	go func() { acked <- s.Command(userID, "help", nil) }()
	var event struct {
		T string
		D struct{ ID, Token string }
	}
	for event.T != "INTERACTION_CREATE" {
		if err := conn.ReadJSON(&event); err != nil {
			t.Fatal(err)
		}
	}

	callback := "/interactions/" + event.D.ID + "/" + event.D.Token + "/callback"
	original := "/webhooks/" + ApplicationID + "/" + event.D.Token + "/messages/@original"
	expect(t, s, http.StatusBadRequest, "POST", callback, `{"type":6}`)
	expect(t, s, http.StatusNoContent, "POST", callback, `{"type":5,"data":{"flags":64}}`)
	expect(t, s, http.StatusBadRequest, "POST", callback, `{"type":5}`)
	expect(t, s, http.StatusOK, "PATCH", original, `{"content":"Here you are"}`)
	if ack := <-acked; ack.Err != nil {
		t.Error(ack.Err)
	}
	s.WaitPrivateReply(userID, "Here you are")
	clock.Advance(tokenLife + time.Second)
	expect(t, s, http.StatusUnauthorized, "PATCH", original, `{"content":"Too late"}`)
	expectViolations(t, s, 3)
}

func TestEndpointMustCheckSignaturesAndNotChainModals(t *testing.T) {
	s, _ := start(t)
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in struct{ Type interactionType }
		w.Header().Set("Content-Type", "application/json")
		if json.NewDecoder(r.Body).Decode(&in) == nil && in.Type == ping {
			_, _ = io.WriteString(w, `{"type":1}`)
			return
		}
		_, _ = io.WriteString(w, `{"type":9,"data":{"custom_id":"m","title":"Why?",
			"components":[{"type":18,"label":"Comment","component":{"type":4,"style":2,"custom_id":"comment"}}]}}`)
	}))
	defer app.Close()
	s.UseHTTP(app.URL)
	expectViolations(t, s, 1)

	expect(t, s, http.StatusOK, "POST", messages, card)
	s.Press(userID, s.WaitMessage(channelID, "Deploy?"), "Approve")
	if s.Submit(s.WaitModal(userID), map[string]string{"comment": "fine"}).Err == nil {
		t.Error("a modal answered a modal")
	}
	expectViolations(t, s, 1)
}

func TestMarkdown(t *testing.T) {
	for _, c := range []struct {
		source, text string
		markup       []string
	}{
		{`**a** _b_ \*c\* snake_case_name`, "a b *c* snake_case_name", nil},
		{"`**a**` `` `b` `` ```go\n||c||\n```", "**a** `b` ||c||", nil},
		{"> a\n> é\n<t:0:R>", "a\né\n1970-01-01 00:00:00 UTC", nil},
		{"# a\n-# b ||c||", "a\nb c", []string{"# a", "-# b ||c||", "||c||"}},
		{`[a](https://x.test) \[b\](c)`, "a [b](c)", []string{"[a](https://x.test)"}},
	} {
		if got := readMessage(messageBody{Content: c.source}); got.text() != c.text || !slices.Equal(got.markup, c.markup) {
			t.Errorf("%q reads %q with markup %q, want %q with %q", c.source, got.text(), got.markup, c.text, c.markup)
		}
	}
}
