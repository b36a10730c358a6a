package slacktest

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

// ackDeadline is how long Slack waits for an acknowledgement.
const ackDeadline = 3 * time.Second

var errLateAck = errors.New("no acknowledgement within 3 seconds")

// Ack is the app's acknowledgement of a delivery.
type Ack struct {
	// Err is nil if the app acknowledged in time. Otherwise the user saw an error, and Slack will not try again.
	Err    error
	Status int // of the HTTP response; 200 for an acknowledgement over a socket
	Body   []byte
}

// Option makes a delivery unusual.
type Option func(*delivery)

type delivery struct {
	twice              bool
	value, responseURL *string
	secret             string
	age                time.Duration
}

// Twice delivers the same payload again once it has been acknowledged. The result is that of the second.
func Twice() Option { return func(d *delivery) { d.twice = true } }

// WithValue alters the button's value, or the modal's private_metadata.
func WithValue(value string) Option { return func(d *delivery) { d.value = &value } }

// WithResponseURL alters the response_url of a press or a command.
func WithResponseURL(address string) Option { return func(d *delivery) { d.responseURL = &address } }

// ForgedSignature signs with the wrong secret. It needs HTTP delivery.
func ForgedSignature() Option { return func(d *delivery) { d.secret = "not-the-signing-secret" } }

// OldSignature signs as of six minutes ago. It needs HTTP delivery.
func OldSignature() Option { return func(d *delivery) { d.age = 6 * time.Minute } }

func newDelivery(options []Option) delivery {
	how := delivery{secret: SigningSecret}
	for _, option := range options {
		option(&how)
	}
	return how
}

func orAltered(original string, altered *string) string { return *cmp.Or(altered, &original) }

// UseHTTP sends interactions to that request URL from now on, signed.
func (s *Server) UseHTTP(requestURL string) {
	defer s.lock.Edit()()
	s.requestURL = requestURL
}

// Sign adds the headers with which Slack would send the body now.
func Sign(header http.Header, body string) { sign(header, body, SigningSecret, time.Now()) }

func sign(header http.Header, body, secret string, at time.Time) {
	timestamp := strconv.FormatInt(at.Unix(), 10)
	mac := hmac.New(sha256.New, []byte(secret))
	fmt.Fprintf(mac, "v0:%s:%s", timestamp, body)
	header.Set("X-Slack-Request-Timestamp", timestamp)
	header.Set("X-Slack-Signature", fmt.Sprintf("v0=%x", mac.Sum(nil)))
}

// outgoing is one delivery in the shapes of both transports.
type outgoing struct {
	kind    string // of its envelope
	payload []byte
	form    url.Values // nil for an event, which is JSON over HTTP too
}

// deliver sends an interaction.
func (s *Server) deliver(payload []byte, how delivery) Ack {
	p := outgoing{kind: "interactive", payload: payload, form: url.Values{"payload": {string(payload)}}}
	ack := s.deliverOnce(p, how)
	if how.twice && ack.Err == nil {
		return s.deliverOnce(p, how)
	}
	return ack
}

func (s *Server) deliverOnce(p outgoing, how delivery) Ack {
	done := s.lock.View()
	requestURL := s.requestURL
	done()

	var ack Ack
	switch {
	case requestURL != "":
		ack = s.post(requestURL, p, how)
	case how.secret != SigningSecret || how.age != 0:
		ack.Err = errors.New("envelopes on a socket have no signature to alter")
		s.t.Errorf("slacktest: %v", ack.Err)
	default:
		ack = s.sendEnvelope(p.kind, p.payload)
	}

	if errors.Is(ack.Err, errLateAck) {
		defer s.lock.Edit()()
		s.record.Violate("%v", ack.Err)
	}
	return ack
}

func (s *Server) post(requestURL string, p outgoing, how delivery) Ack {
	contentType, body := "application/json", string(p.payload)
	if p.form != nil {
		contentType, body = "application/x-www-form-urlencoded", p.form.Encode()
	}
	request, err := http.NewRequest(http.MethodPost, requestURL, strings.NewReader(body))
	if err != nil {
		return Ack{Err: err}
	}
	request.Header.Set("Content-Type", contentType)
	sign(request.Header, body, how.secret, time.Now().Add(-how.age))

	response, err := s.client.Do(request)
	if os.IsTimeout(err) {
		return Ack{Err: errLateAck}
	}
	if err != nil {
		return Ack{Err: err}
	}
	defer response.Body.Close()

	ack := Ack{Status: response.StatusCode}
	ack.Body, ack.Err = io.ReadAll(response.Body)
	if ack.Status != http.StatusOK {
		ack.Err = fmt.Errorf("the app answered %s", response.Status)
	}
	defer s.lock.Edit()()
	s.record.Transcribe("", ack.Body)
	return ack
}
