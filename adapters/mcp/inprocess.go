package mcp

import (
	"bytes"
	"io"
	"net/http"
)

// inProcess is a transport that calls a handler, with no network between them.
type inProcess struct{ http.Handler }

func (t inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	reply := &bufferedReply{header: http.Header{}, status: http.StatusOK}
	t.ServeHTTP(reply, request.WithContext(request.Context())) // a mux writes to the request that it routes
	return &http.Response{StatusCode: reply.status, Header: reply.header, Body: io.NopCloser(reply)}, nil
}

type bufferedReply struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *bufferedReply) Header() http.Header    { return r.header }
func (r *bufferedReply) WriteHeader(status int) { r.status = status }
