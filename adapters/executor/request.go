package executor

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

// orderRequest returns the order's own request, or else its webhook, and the credentials that it carries.
func (e *Executor) orderRequest(ctx context.Context, order bot.Order) (*http.Request, []string, error) {
	call, err := callOf(order)
	if err != nil {
		return nil, nil, err
	}
	request, credentials, err := e.request(ctx, string(order.ID), call)
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Idempotency-Key", string(order.ID))
	return request, credentials, nil
}

func callOf(order bot.Order) (policy.HTTP, error) {
	if order.HTTP != nil {
		return *order.HTTP, nil
	}
	execution := client.Execution{
		Type:   client.ProposalExecute,
		Digest: string(order.Digest),
		Intent: []byte(order.Intent),
	}
	for _, approver := range order.ApprovedBy {
		execution.ApprovedBy = append(execution.ApprovedBy, string(approver))
	}
	// The intent goes out byte for byte, so that the receiver can hash it as it stands.
	body, err := json.Marshal(execution, jsontext.PreserveRawStrings(true))
	headers := map[string]string{"Content-Type": "application/json"}
	return policy.HTTP{Method: http.MethodPost, Headers: headers, Body: string(body)}, err
}

// request addresses and authorizes a call, which is signed under id. It also returns the credentials that it used.
func (e *Executor) request(ctx context.Context, id string, call policy.HTTP) (*http.Request, []string, error) {
	request, err := http.NewRequestWithContext(ctx, call.Method, e.config.URL, strings.NewReader(call.Body))
	if err != nil {
		return nil, nil, err
	}
	inAddress := policy.URLCredentials(request.URL) // before the call's own path, which holds none
	if err := extend(request.URL, call.Path); err != nil {
		return nil, nil, err
	}
	request.Header.Set("User-Agent", "Countersign")
	for name, value := range call.Headers {
		request.Header.Set(name, value)
	}
	credentials, err := e.authorize(request.Header, id, []byte(call.Body))
	return request, append(credentials, inAddress...), err
}

// extend appends a path and its query to those of base. Unlike resolving a reference, this cannot reach the host.
func extend(base *url.URL, pathAndQuery string) (err error) {
	path, query, _ := strings.Cut(escapeStrays(pathAndQuery), "?")
	if base.RawQuery != "" && query != "" {
		base.RawQuery += "&"
	}
	base.RawQuery += query
	if path != "" {
		base.RawPath = strings.TrimSuffix(base.EscapedPath(), "/") + "/" + strings.TrimPrefix(path, "/")
		base.Path, err = url.PathUnescape(base.RawPath)
	}
	return err
}

// escapeStrays escapes the bytes that no URL may hold. Given one, Go would escape the whole path afresh,
// and so turn an argument's %2F into a slash.
func escapeStrays(text string) string {
	var escaped []byte
	for _, b := range []byte(text) {
		if b <= ' ' || b > '~' || strings.IndexByte("\"#<>\\^`{|}", b) >= 0 {
			escaped = fmt.Appendf(escaped, "%%%02X", b)
		} else {
			escaped = append(escaped, b)
		}
	}
	return string(escaped)
}
