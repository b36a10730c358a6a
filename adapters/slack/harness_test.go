package slack_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/adapters/slack"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

const (
	channelID                = "C1"
	channel   policy.Channel = "slack:" + channelID
	ana                      = "U1"

	approveLabel            = "Approve and send"
	approveToken card.Token = "approve:p1:digest"
	rejectToken  card.Token = "reject:p1:digest"
)

type transport string

const (
	signedHTTP transport = "http"
	socketMode transport = "socket"
)

func overBothTransports(t *testing.T, test func(*testing.T, *world)) {
	t.Helper()
	for _, via := range []transport{signedHTTP, socketMode} {
		t.Run(string(via), func(t *testing.T) { test(t, newWorld(t, via)) })
	}
}

// world is an adapter between a fake Slack, with one channel and one member, and a recording gate.
type world struct {
	*slack.Adapter
	t          *testing.T
	via        transport
	clock      *clockwork.FakeClock
	slack      *slacktest.Server
	gate       *recordingGate
	log        *logBook
	requestURL string
}

func newWorld(t *testing.T, via transport, adjust ...func(*slack.Config)) *world {
	clock := clockwork.NewFakeClockAt(time.Date(2027, 3, 27, 12, 0, 0, 0, time.UTC))
	w := &world{t: t, via: via, clock: clock, slack: slacktest.Start(t, clock), gate: &recordingGate{}, log: newLogBook()}
	w.slack.LiftRateLimits(slacktest.PostMessage) // the clock stands still
	w.slack.AddChannel(channelID)
	w.slack.SetUsers(slacktest.User{ID: ana, Name: "Ana"})
	w.gate.answerWith(bot.Answer{Kind: bot.Recorded})
	w.showAtHome("Nothing waits")

	config := slack.Config{
		BotToken: fixed(slacktest.BotToken),
		APIURL:   w.slack.APIURL(),
		Clock:    clock,
		Log:      slog.New(slog.NewTextHandler(w.log, nil)),
	}
	if via == socketMode {
		config.AppToken = fixed(slacktest.AppToken)
	} else {
		config.SigningSecret = fixed(slacktest.SigningSecret)
	}
	for _, change := range adjust {
		change(&config)
	}
	w.Adapter = slack.New(config)

	server := httptest.NewServer(w.Handler(w.gate))
	t.Cleanup(server.Close)
	w.requestURL = server.URL
	if via == signedHTTP {
		w.slack.UseHTTP(server.URL)
	}
	return w
}

func fixed(credential string) func() (string, error) {
	return func() (string, error) { return credential, nil }
}

// start runs the adapter. Its stop returns once Run has, and so once every reply has been sent.
func (w *world) start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- w.Run(ctx, w.gate) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-result; err != nil {
			w.t.Errorf("Run: %v", err)
		}
	})
	w.t.Cleanup(stop)
	return stop
}

// run is start, and waits until the adapter is ready.
func (w *world) run() (stop func()) {
	w.t.Helper()
	stop = w.start()
	w.waitReady()
	return stop
}

// waitReady relies on each step towards readiness being logged.
func (w *world) waitReady() {
	w.t.Helper()
	w.log.waitUntil(w.t, "readiness", func() bool { return w.Ready() == nil })
}

func (w *world) waitLogged(text string) {
	w.t.Helper()
	w.log.waitUntil(w.t, text, func() bool { return strings.Contains(w.log.String(), text) })
}

// post shows the card and returns it as people see it.
func (w *world) post(c card.Card) slacktest.Message {
	w.t.Helper()
	id, err := w.Post(w.t.Context(), channel, c)
	if err != nil {
		w.t.Fatalf("Post: %v", err)
	}
	messages := w.slack.Messages(channelID)
	return messages[slices.IndexFunc(messages, func(m slacktest.Message) bool { return m.TS == id })]
}

func (w *world) press(userID string, m slacktest.Message, label string, options ...slacktest.Option) {
	w.t.Helper()
	if ack := w.slack.Press(userID, m, label, options...); ack.Err != nil {
		w.t.Errorf("pressing %q: %v", label, ack.Err)
	}
}

// request sends the handler a body that Slack has signed.
func (w *world) request(contentType, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, "/slack", strings.NewReader(body))
	request.Header.Set("Content-Type", contentType)
	slacktest.Sign(request.Header, body)
	response := httptest.NewRecorder()
	w.Handler(w.gate).ServeHTTP(response, request)
	return response
}

type logBook struct {
	mu      sync.Mutex
	text    strings.Builder
	written chan struct{}
}

func newLogBook() *logBook { return &logBook{written: make(chan struct{}, 1)} }

func (l *logBook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case l.written <- struct{}{}:
	default:
	}
	return l.text.Write(line)
}

func (l *logBook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *logBook) waitUntil(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for timeout := time.After(10 * time.Second); !holds(); {
		select {
		case <-l.written:
		case <-timeout:
			t.Fatalf("waited in vain for %s. The log:\n%s", what, l)
		}
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(slacktest.Field{})); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func errorSays(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one that says %q", err, want)
	}
}

func account(id string) policy.Account { return policy.Account{Platform: policy.Slack, ID: id} }

func plain(text string) card.Text   { return card.Text{{Style: card.Plain, Text: text}} }
func literal(text string) card.Text { return card.Text{{Style: card.Literal, Text: text}} }

func emailCard(body string) card.Card {
	expiry := card.Span{Style: card.Moment, Text: "27 Mar 20:00 UTC", Time: time.Date(2027, 3, 27, 20, 0, 0, 0, time.UTC)}
	return card.Card{
		Key: "p1", Title: "Send “Your refund” to kim@example.com",
		Tone: card.Waiting, Status: "Needs approval", Tags: []string{"communicate", "cannot be undone"},
		Sections: []card.Section{
			{Rows: []card.Row{
				{Label: "Action", Text: literal("email.send")},
				{Label: "Resource", Text: literal("mailbox/support")},
				{Label: "Agent", Text: plain("support-bot, for Bo (the agent's claim)")},
			}},
			{Heading: "Arguments", Rows: []card.Row{
				{Label: "to", Text: literal("kim@example.com")},
				{Label: "subject", Text: literal("Your refund")},
				{Label: "body", Block: body},
			}},
			{Heading: "The agent says (unverified)", Unverified: true, Rows: []card.Row{
				{Label: "Why", Text: plain("Kim asked twice.")},
				{Block: "See ticket 7."},
			}},
			{Heading: "Review", Rows: []card.Row{
				{Label: "Because", Text: plain("Messages to customers need an owner.")},
				{Label: "Who", Text: plain("One of support")},
				{Label: "Credential", Text: literal("mailer")},
				{Label: "Until", Text: card.Text{expiry}},
			}},
		},
		Buttons: []card.Button{
			{Label: approveLabel, Emphasis: card.Primary, Token: approveToken},
			{Label: "Reject", Emphasis: card.Danger, Token: rejectToken},
		},
		Footer: card.Text{
			{Style: card.Literal, Text: "p1"}, {Style: card.Muted, Text: " · digest 0123456789ab · "},
			{Style: card.Link, Text: "Open in the console", URL: "https://gate.example.com/p/p1"},
		},
	}
}

func shortCard() card.Card { return emailCard("Hello Kim,\nit is on its way.") }

func rejectForm() *card.Form {
	return &card.Form{
		Token: rejectToken, Title: "Reject", Submit: "Reject it", Intro: plain("Send “Your refund”"),
		Fields: []card.Field{
			{Name: card.ReasonField, Label: "Reason", Choices: []card.Choice{{Value: "wrong", Label: "Wrong recipient"}}},
			{Name: card.CommentField, Label: "Comment", Optional: true, MaxLength: 500},
		},
	}
}
