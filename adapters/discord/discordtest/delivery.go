package discordtest

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"
)

var (
	signingKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize))
	forgersKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{2}, ed25519.SeedSize))

	errLateCallback = errors.New("no callback within 3 seconds")
)

// Ack is the app's answer to a delivery.
type Ack struct {
	// Err is nil if the app answered in time. Otherwise the user saw an error, and Discord will not try again.
	Err    error
	Status int    // of the HTTP response; 200 for an answer to a delivery by the Gateway
	Body   []byte // the callback, whether it came inline or by route
}

// Option makes a delivery unusual.
type Option func(*delivery)

type delivery struct {
	application, channel string
	guild                string // empty in a direct message
	value                *string
	twice, forged        bool
	ignorable, missed    bool
	age                  time.Duration // of the signature
	delay                time.Duration
	replayTo             string
}

// Twice delivers the same payload again once it has been answered. Only the first answer has any effect.
// Over HTTP the result is that of the second delivery; by the Gateway nothing waits for the second.
func Twice() Option { return func(d *delivery) { d.twice = true } }

// ReplayedTo is [Twice] with the second request sent to another endpoint. It needs HTTP delivery.
func ReplayedTo(endpointURL string) Option {
	return func(d *delivery) { d.twice, d.replayTo = true, endpointURL }
}

// Delayed gives the interaction an id from that long ago.
func Delayed(by time.Duration) Option { return func(d *delivery) { d.delay = by } }

// Missed cuts the Gateway's connections just before the event, so that only a Resume can bring it.
func Missed() Option { return func(d *delivery) { d.missed = true } }

// WithValue alters the custom_id of the button or modal.
func WithValue(value string) Option { return func(d *delivery) { d.value = &value } }

// ForgedSignature signs with the wrong key. It needs HTTP delivery.
func ForgedSignature() Option { return func(d *delivery) { d.forged = true } }

// OldSignature signs as of six minutes ago. It needs HTTP delivery.
func OldSignature() Option { return func(d *delivery) { d.age = 6 * time.Minute } }

// FromGuild makes the interaction come from another guild, in which the user has roles of the same ids.
func FromGuild(guildID string) Option { return func(d *delivery) { d.guild = guildID } }

// InDM makes the interaction come from a direct message with the bot.
func InDM() Option { return func(d *delivery) { d.guild, d.channel = "", directChannelID } }

// FromApplication addresses the interaction to another application. The app may ignore it.
func FromApplication(applicationID string) Option {
	return func(d *delivery) { d.application, d.ignorable = applicationID, true }
}

func newDelivery(channelID string, options []Option) delivery {
	how := delivery{application: ApplicationID, guild: GuildID, channel: channelID}
	for _, option := range options {
		option(&how)
	}
	return how
}

func (d delivery) valueOr(original string) string { return *cmp.Or(d.value, &original) }

// PublicKey is the application's key for checking signatures, in hex.
func (s *Server) PublicKey() string {
	return hex.EncodeToString(signingKey.Public().(ed25519.PublicKey))
}

// UseHTTP sends interactions to that endpoint from now on, signed. The endpoint must already be serving:
// it is a violation unless it answers a PING, and refuses a forged one.
func (s *Server) UseHTTP(endpointURL string) {
	done := s.lock.Edit()
	s.endpointURL = endpointURL
	done()

	ack := s.interact(ping, BotUserID, nil, nil, newDelivery(directChannelID, []Option{InDM()}))
	s.interact(ping, BotUserID, nil, nil, newDelivery(directChannelID, []Option{InDM(), ForgedSignature()}))
	if ack.Err != nil {
		defer s.lock.Edit()()
		s.record.Violate("the endpoint did not answer a PING: %v", ack.Err)
	}
}

// UseGateway sends interactions by the Gateway from now on. Each waits for the app to have a session ready.
func (s *Server) UseGateway() {
	defer s.lock.Edit()()
	s.endpointURL = ""
}

func (s *Server) deliver(payload []byte, how delivery) Ack {
	done := s.lock.View()
	endpointURL := s.endpointURL
	done()
	switch {
	case endpointURL != "":
		return s.deliverByHTTP(endpointURL, payload, how)
	case how.forged || how.age != 0:
		return s.misuse(errors.New("events of the Gateway have no signature to alter"))
	case !json.Valid(payload):
		return s.misuse(errors.New("events of the Gateway must be JSON"))
	default:
		return s.deliverByGateway(payload, how)
	}
}

// deliverByGateway sends the interaction to every connected session, as Discord does.
func (s *Server) deliverByGateway(payload json.RawMessage, how delivery) Ack {
	var in *interaction
	if !s.lock.Await(func() bool {
		defer s.lock.View()()
		in = s.broadcast(payload, how)
		return in != nil
	}) {
		return Ack{Err: errors.New("the app has no Gateway session ready")}
	}
	ack := s.awaitCallback(in, http.StatusOK)

	defer s.lock.Edit()()
	if how.twice && ack.Err == nil {
		in.excused = true
		for _, to := range s.gateway.readySockets() {
			to.dispatch("INTERACTION_CREATE", payload)
		}
	}
	return ack
}

// broadcast returns nil if no session is connected. It needs the lock.
func (s *Server) broadcast(payload json.RawMessage, how delivery) *interaction {
	sockets := s.gateway.readySockets()
	if len(sockets) == 0 {
		return nil
	}
	in := s.issue(payload, how)
	// Suggestions change nothing, so several sessions may race to give them.
	if in.kind == autocomplete && len(sockets) > 1 {
		in.excused = true
	}
	for _, to := range sockets {
		if how.missed {
			_ = to.conn.Close()
		} else {
			to.carried = append(to.carried, in)
		}
		to.dispatch("INTERACTION_CREATE", payload)
	}
	return in
}

func (s *Server) deliverByHTTP(endpointURL string, payload []byte, how delivery) Ack {
	done := s.lock.Edit()
	in := s.issue(payload, how)
	done()
	ack := s.settle(in, s.post(endpointURL, payload, how), how)
	if !how.twice || ack.Err != nil {
		return ack
	}
	done = s.lock.Edit()
	in.excused = true
	done()
	return s.post(cmp.Or(how.replayTo, endpointURL), payload, how)
}

// settle takes the response to a delivery as the callback, or waits for one if the response promises it.
func (s *Server) settle(in *interaction, ack Ack, how delivery) Ack {
	switch {
	case how.forged:
		if ack.Status != 0 && ack.Status != http.StatusUnauthorized {
			defer s.lock.Edit()()
			s.record.Violate("a bad signature must be answered with 401, not %d", ack.Status)
		}
		return ack
	case ack.Status == http.StatusAccepted || errors.Is(ack.Err, errLateCallback):
		return s.awaitCallback(in, ack.Status)
	case ack.Err != nil:
		return ack
	}

	malformed := s.schemas.check(Callback, ack.Body)
	defer s.lock.Edit()()
	var outcome reply
	if malformed != nil {
		outcome = invalidBody(malformed)
	} else {
		outcome = s.answer(in, ack.Body)
	}
	if outcome.violation != "" {
		s.record.Violate("inline callback: %s", outcome.violation)
	}
	if outcome.refused() {
		ack.Err = fmt.Errorf("the inline callback was refused: %s", encode(outcome.body))
	}
	return ack
}

func (s *Server) awaitCallback(in *interaction, status int) Ack {
	s.lock.AwaitFor(time.Until(in.deadline), func() bool {
		defer s.lock.View()()
		return in.answer != nil
	})
	defer s.lock.Edit()()
	if in.answer != nil {
		return Ack{Status: status, Body: in.answer}
	}
	if !in.excused {
		s.record.Violate("%v", errLateCallback)
	}
	in.excused = true // one violation is enough
	return Ack{Err: errLateCallback}
}

func (s *Server) post(endpointURL string, payload []byte, how delivery) Ack {
	request, err := http.NewRequest(http.MethodPost, endpointURL, bytes.NewReader(payload))
	if err != nil {
		return Ack{Err: err}
	}
	key := signingKey
	if how.forged {
		key = forgersKey
	}
	timestamp := strconv.FormatInt(time.Now().Add(-how.age).Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Signature-Timestamp", timestamp)
	signature := ed25519.Sign(key, append([]byte(timestamp), payload...))
	request.Header.Set("X-Signature-Ed25519", hex.EncodeToString(signature))

	response, err := s.client.Do(request)
	if os.IsTimeout(err) {
		return Ack{Err: errLateCallback}
	}
	if err != nil {
		return Ack{Err: err}
	}
	defer response.Body.Close()

	ack := Ack{Status: response.StatusCode}
	ack.Body, ack.Err = io.ReadAll(response.Body)
	defer s.lock.Edit()()
	s.record.Transcribe("", ack.Body)
	switch {
	case ack.Status != http.StatusOK && ack.Status != http.StatusAccepted:
		ack.Err = fmt.Errorf("the app answered %s", response.Status)
	case ack.Status == http.StatusOK && !strings.HasPrefix(response.Header.Get("Content-Type"), "application/json"):
		ack.Err = errNotJSON
		s.record.Violate("inline callback: %v", ack.Err)
	}
	return ack
}
