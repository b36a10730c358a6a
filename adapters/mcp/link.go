package mcp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/policy"
)

const (
	closingGrace = 5 * time.Second
	maxErrorText = 2000
	// mirrorsArgumentsSince is the protocol from which a tool may want arguments repeated in headers.
	mirrorsArgumentsSince = "2026-07-28"
)

// Route is the way to an MCP server: a [Command] or an [Endpoint].
type Route interface {
	// destination changes whenever the route does, and gives away no credential in it.
	destination() string
	// credentials returns the credentials that are part of the route itself, such as a token in a URL.
	credentials() []string
	// transport returns the SDK's transport. Its child process, if any, writes to stderr and dies when alive ends.
	transport(alive context.Context, secrets map[string]string, stderr *stderrPrefix) sdk.Transport
}

func fingerprint(parts ...string) string {
	return policy.DigestOf([]byte(strings.Join(parts, "\x00"))).Hex()[:16]
}

// link is one session with the server.
type link struct {
	session  *sdk.ClientSession
	secrets  map[string]string
	scrubber policy.Scrubber
	// inService ends with retire, or with the session. The calls in flight may still finish.
	inService context.Context
	retire    context.CancelFunc
}

// connected returns the link. It makes a new one if there is none in service, or if the credentials have changed.
func (u *Upstream) connected(ctx context.Context) (_ *link, err error) {
	secrets := map[string]string{}
	for name, read := range u.config.Secrets {
		if secrets[name], err = read(); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	var l *link
	select {
	case l = <-u.current:
		defer func() { u.current <- l }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if l != nil && !maps.Equal(l.secrets, secrets) {
		l.retire()
	}
	if l == nil || l.inService.Err() != nil {
		if l, err = u.connect(ctx, secrets); err != nil {
			return nil, err
		}
	}
	return l, ctx.Err()
}

func (u *Upstream) connect(ctx context.Context, secrets map[string]string) (*link, error) {
	credentials := u.config.Route.credentials()
	for name, value := range secrets {
		credentials = append(credentials, policy.SettingCredentials(name, value)...)
	}
	scrubber := policy.NewScrubber(credentials...)
	alive, kill := context.WithCancel(u.alive)
	var stderr stderrPrefix

	session, err := sdk.NewClient(implementation(), &sdk.ClientOptions{
		// No roots are offered, or a server might drop those of its command line.
		Capabilities: &sdk.ClientCapabilities{},
		// Otherwise the SDK would send a call again by itself.
		MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true},
	}).Connect(ctx, u.config.Route.transport(alive, secrets, &stderr), nil)
	if err != nil {
		kill()
		errorText := scrubber.Text(withoutAddress(err) + "\n" + stderr.String())
		return nil, errors.New(strings.TrimSpace(fmt.Sprintf("%.*s", maxErrorText, errorText)))
	}

	l := &link{session: session, secrets: secrets, scrubber: scrubber}
	l.inService, l.retire = context.WithCancel(alive)
	u.links.Go(func() {
		_ = session.Wait() // its error may quote a call
		l.retire()
	})
	u.links.Go(func() {
		defer kill()
		<-l.inService.Done()
		defer time.AfterFunc(u.config.Timeout, kill).Stop()
		_ = session.Close() // it waits for the calls in flight
	})
	// Newer protocols repeat arguments in headers, which the SDK does only for tools that it has seen listed.
	_, overHTTP := u.config.Route.(Endpoint)
	if overHTTP && session.InitializeResult().ProtocolVersion >= mirrorsArgumentsSince {
		if _, err := l.tools(ctx); err != nil {
			l.retire()
			return nil, fmt.Errorf("list the tools: %w", err)
		}
	}
	return l, nil
}

var quotedAddress = regexp.MustCompile(`(https?://[^/?\s"]+)[^\s"]*`)

// withoutAddress cuts each URL in an error after its host, since the rest may hold an unrecognised credential.
func withoutAddress(err error) string { return quotedAddress.ReplaceAllString(err.Error(), "$1") }

// tools returns every page of the server's tools.
func (l *link) tools(ctx context.Context) ([]Tool, error) {
	var tools []Tool
	for tool, err := range l.session.Tools(ctx, nil) {
		if err != nil {
			return nil, errors.New(l.scrubber.Text(withoutAddress(err)))
		}
		tools = append(tools, Tool{tool.Name, tool.Description, tool.InputSchema})
		if len(tools) > maxTools {
			return nil, fmt.Errorf("it lists more than %d tools", maxTools)
		}
	}
	return tools, nil
}

// call returns when ctx ends, even if the SDK is still writing to a child that has stopped reading.
func (l *link) call(ctx context.Context, params *sdk.CallToolParams) (*sdk.CallToolResult, error) {
	var result *sdk.CallToolResult
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = l.session.CallTool(ctx, params)
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Close ends the session and the child. No call may be made during or after it.
func (u *Upstream) Close() {
	defer u.killAll()
	if l := <-u.current; l != nil {
		l.retire()
	}
	defer time.AfterFunc(closingGrace, u.killAll).Stop()
	u.links.Wait()
}
