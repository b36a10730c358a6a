package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/placeholder"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
)

func executor(ctx context.Context, name policy.ExecutorName, section *settings.Executor) bot.Finding {
	key := "executors." + string(name)
	switch {
	case section.MCP == nil:
		return endpoint(ctx, key+".url", &section.URL.URL, section.Timeout)
	case section.MCP.URL != nil:
		return endpoint(ctx, key+".mcp.url", &section.MCP.URL.URL, section.Timeout)
	default:
		return program(key+".mcp.command", section.MCP)
	}
}

// program finds an MCP server's program, and does not start it: a second copy could disturb the first.
func program(subject string, section *settings.MCP) bot.Finding {
	name := section.Command[0]
	if filepath.Base(name) != name && !filepath.IsAbs(name) {
		name = section.Folder() + string(filepath.Separator) + name // Join would turn ./server into a name to look up
	}
	path, err := exec.LookPath(name)
	if err != nil {
		const fix = "install the program, or give its path; each of its arguments is a further item of the list"
		return bot.Finding{Subject: subject, Seen: err.Error(), Fix: fix}
	}
	return bot.Finding{Subject: subject, Seen: path + " can be run"}
}

func endpoint(ctx context.Context, subject string, address *url.URL, timeout time.Duration) bot.Finding {
	if placeholder.Is(address.Host) {
		return bot.Finding{
			Subject: subject, Seen: stillPlaceholder,
			Fix: "put the URL of your service in the settings (see docs/guides/executors.md); " +
				"until then, cards work and approved actions wait",
		}
	}
	return reach(ctx, subject, address, timeout)
}

// reach checks that a service takes connections.
func reach(ctx context.Context, subject string, address *url.URL, timeout time.Duration) bot.Finding {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	proxy, err := connect(ctx, address)

	route := address.Scheme + "://" + address.Host // the rest may hold a token
	if proxy != nil {
		route += " through the proxy " + proxy.Host
	}
	switch {
	case err != nil:
		return bot.Finding{Subject: subject, Seen: route + ": " + cause(err), Fix: connectionFix(err, proxy)}
	case address.Scheme == "https":
		return bot.Finding{Subject: subject, Seen: route + " has a valid certificate"}
	case proxy != nil && (proxy.Scheme == "http" || proxy.Scheme == "https"):
		seen := route + ": the proxy takes connections; the service behind it was not checked"
		return bot.Finding{Subject: subject, Seen: seen}
	default:
		return bot.Finding{Subject: subject, Seen: route + " takes connections"}
	}
}

// connect opens a connection as a call would, through any proxy and TLS, and closes it without sending a request.
func connect(ctx context.Context, address *url.URL) (proxy *url.URL, err error) {
	if proxy, err = http.ProxyFromEnvironment(&http.Request{URL: address}); err != nil {
		return nil, err
	}
	var http1 http.Protocols // HTTP/2 would send its preface
	http1.SetHTTP1(true)
	transport := &http.Transport{Proxy: http.ProxyURL(proxy), Protocols: &http1}
	port := cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	conn, err := transport.NewClientConn(ctx, address.Scheme, net.JoinHostPort(address.Hostname(), port))
	if err != nil {
		return proxy, err
	}
	return proxy, conn.Close()
}

func connectionFix(err error, proxy *url.URL) string {
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "give the service a current certificate for that host name, or add its authority to this system's roots"
	case errors.As(err, new(tls.RecordHeaderError)):
		return "that port does not speak TLS; correct the URL's port or scheme"
	case proxy != nil:
		return "let the proxy reach the service, or list its host in NO_PROXY"
	case errors.As(err, new(*net.DNSError)):
		return "correct the host name in the URL"
	default:
		return "start the service, or correct the URL's host and port"
	}
}
