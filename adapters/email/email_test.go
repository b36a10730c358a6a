package email_test

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/adapters/email"
	"github.com/countersign-bot/countersign/adapters/email/emailtest"
	"github.com/countersign-bot/countersign/bot/card"
)

func write(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mailer(server string, security email.Security, password string) *email.Mailer {
	return email.New(email.Config{
		Server: server, Security: security, From: "gate@example.com", Clock: clockwork.NewRealClock(),
		Username: "gate", Password: func() (string, error) { return password, nil },
	})
}

func TestMailIsSentOnlyAsSecurelyAsAsked(t *testing.T) {
	issuer := httptest.NewTLSServer(nil) // for its certificate, which is valid for 127.0.0.1
	issuer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	certificate := write(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}))
	t.Setenv("SSL_CERT_FILE", certificate)
	users := "--smtp-auth-file=" + write(t, []byte("gate:canary-right"))
	withTLS := []string{users, "--smtp-tls-cert", certificate, "--smtp-tls-key", write(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))}

	startTLS := emailtest.Start(t, append(withTLS, "--smtp-require-starttls")...)
	implicit := emailtest.Start(t, append(withTLS, "--smtp-require-tls")...)
	cleartext := emailtest.Start(t, users, "--smtp-auth-allow-insecure")
	for name, c := range map[string]struct {
		server                *emailtest.Mailpit
		security              email.Security
		host, password, fault string
	}{
		"starttls":       {startTLS, email.StartTLS, "127.0.0.1", "canary-right", ""},
		"implicit":       {implicit, email.ImplicitTLS, "127.0.0.1", "canary-right", ""},
		"cleartext":      {cleartext, email.Cleartext, "127.0.0.1", "canary-right", ""},
		"no-starttls":    {cleartext, email.StartTLS, "127.0.0.1", "canary-right", "does not support STARTTLS"},
		"another-name":   {startTLS, email.StartTLS, "localhost", "canary-right", "certificate"},
		"wrong-password": {startTLS, email.StartTLS, "127.0.0.1", "canary-wrong", "535"},
	} {
		server := strings.Replace(c.server.SMTP, "127.0.0.1", c.host, 1)
		message := card.Notification{ID: name, Title: "Größe\r\nBcc: other@example.com", Text: "one\r\n.\r\nQUIT"}
		err := mailer(server, c.security, c.password).Notify(t.Context(), name+"@example.com", message)
		inbox := c.server.Inbox(name + "@example.com")
		switch {
		case c.fault != "":
			if err == nil || !strings.Contains(err.Error(), c.fault) || strings.Contains(err.Error(), "canary") || len(inbox) > 0 {
				t.Errorf("%s: got %v and %+v", name, err, inbox)
			}
		case err != nil || len(inbox) != 1 || len(inbox[0].Bcc) > 0 || !strings.Contains(inbox[0].Text, "QUIT"):
			t.Errorf("%s: got %v and %+v", name, err, inbox)
		}
	}
}

func TestASilentServerIsLeftWhenTheContextEnds(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- mailer(listener.Addr().String(), email.Cleartext, "password").Examine(ctx) }()
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	cancel()
	if err := <-result; err == nil || !strings.Contains(err.Error(), "did not answer in time") {
		t.Errorf("got %v", err)
	}
}
