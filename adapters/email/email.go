// Package email sends notices through a mail server.
package email

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/jonboulle/clockwork"
	"github.com/wneessen/go-mail"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

// maxConnections is as many as the strictest common providers allow one account.
const maxConnections = 3

// Security says how the connection is protected.
type Security int

// The kinds of protection.
const (
	// StartTLS sends nothing to a server that does not offer TLS.
	StartTLS Security = iota
	ImplicitTLS
	// Cleartext is for a server on this host.
	Cleartext
)

// Config describes a mail server.
type Config struct {
	// Server is a host and a port.
	Server   string
	Security Security
	From     string
	// Username is empty, and Password nil, if the server needs no sign-in.
	Username string
	Password func() (string, error)
	Clock    clockwork.Clock
}

// Mailer implements [bot.Notifier].
type Mailer struct {
	config      Config
	connections chan struct{}
}

// New returns a mailer. It connects for each message.
func New(config Config) *Mailer {
	return &Mailer{config: config, connections: make(chan struct{}, maxConnections)}
}

// Notify implements [bot.Notifier].
func (m *Mailer) Notify(ctx context.Context, address string, notification card.Notification) error {
	message, err := m.compose(address, notification)
	if err != nil {
		return err
	}
	return m.session(ctx, func(client *mail.Client) error {
		err := client.Send(message)
		if message.IsDelivered() { // an error after that must not cause a second copy
			return nil
		}
		// Only the code is passed on. The server's words name the address, which an agent must not learn.
		failure, ok := errors.AsType[*mail.SendError](err)
		switch {
		case !ok || failure.ErrorCode() == 0:
			return errors.New("the connection to the mail server broke")
		case failure.Reason == mail.ErrSMTPRcptTo || failure.Reason == mail.ErrSMTPDataClose:
			return fmt.Errorf("%w, with code %d", bot.ErrRecipientRefused, failure.ErrorCode())
		default:
			return fmt.Errorf("the mail server answered with code %d while %s", failure.ErrorCode(), failure.Reason)
		}
	})
}

// Examine connects and signs in as for a message, and sends none.
func (m *Mailer) Examine(ctx context.Context) error {
	return m.session(ctx, func(*mail.Client) error { return nil })
}

func (m *Mailer) compose(address string, notification card.Notification) (*mail.Msg, error) {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := message.From(m.config.From); err != nil {
		return nil, err
	}
	if message.To(address) != nil {
		return nil, fmt.Errorf("%w: its address is not valid", bot.ErrRecipientRefused)
	}
	sender := message.GetFrom()[0].Address
	message.SetMessageIDWithValue(notification.ID + sender[strings.LastIndex(sender, "@"):])
	message.SetDateWithValue(m.config.Clock.Now())
	message.SetGenHeader("Auto-Submitted", "auto-generated") // so that no out-of-office reply comes back
	message.Subject(notification.Title)
	message.SetBodyString(mail.TypeTextPlain, fmt.Sprintf(
		"%s\n\nOpen it in Countersign:\n%s\n\nNeither the link nor a reply to this message decides anything.\n",
		notification.Text, notification.URL))
	return message, nil
}

// session connects, signs in, does the work and hangs up. Its error holds no credential.
func (m *Mailer) session(ctx context.Context, work func(*mail.Client) error) error {
	select {
	case m.connections <- struct{}{}:
		defer func() { <-m.connections }()
	case <-ctx.Done():
		return errNoAnswer
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()

	client, password, err := m.client(ctx)
	if err != nil {
		return err
	}
	if err = client.DialWithContext(ctx); err == nil {
		err = work(client)
		_ = client.Close() // the work's outcome stands
	}
	switch {
	case err == nil, errors.Is(err, bot.ErrRecipientRefused):
		return err
	case ctx.Err() != nil:
		return errNoAnswer
	default:
		plainAuth := base64.StdEncoding.EncodeToString([]byte("\x00" + m.config.Username + "\x00" + password))
		return errors.New(policy.NewScrubber(password, plainAuth).Text(err.Error()))
	}
}

var errNoAnswer = errors.New("the mail server did not answer in time")

// client returns one whose connection ends with ctx, and the password that it uses.
func (m *Mailer) client(ctx context.Context) (_ *mail.Client, password string, err error) {
	host, _, err := net.SplitHostPort(m.config.Server)
	if err != nil {
		return nil, "", err
	}
	dial := func(context.Context, string, string) (net.Conn, error) { return m.dial(ctx) }
	options := []mail.Option{mail.WithDialContextFunc(dial), mail.WithTLSPolicy(mail.TLSMandatory)}
	if m.config.Security != StartTLS {
		options = append(options, mail.WithTLSPolicy(mail.NoTLS))
	}
	if m.config.Password != nil {
		if password, err = m.config.Password(); err != nil {
			return nil, "", fmt.Errorf("read the password: %w", err)
		}
		options = append(options, mail.WithUsername(m.config.Username), mail.WithPassword(password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin))
	}
	client, err := mail.NewClient(host, options...)
	return client, password, err
}

// dial ties the connection to ctx. The library would go on after ctx ends, and leaves a failed connection open.
func (m *Mailer) dial(ctx context.Context) (net.Conn, error) {
	dial := new(net.Dialer).DialContext
	if m.config.Security == ImplicitTLS {
		dial = new(tls.Dialer).DialContext
	}
	conn, err := dial(ctx, "tcp", m.config.Server)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
	}
	return conn, err
}
