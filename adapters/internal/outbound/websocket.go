package outbound

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/gorilla/websocket"
)

// DialSocket opens a WebSocket, or gives up when ctx ends. The library alone heeds that only until it is
// connected, and would then hold up a shutdown for as long as the server hangs.
func DialSocket(ctx context.Context, address string, timeout time.Duration) (*websocket.Conn, error) {
	release := func() bool { return true }
	defer func() { release() }()
	dialer := websocket.Dialer{
		Proxy: http.ProxyFromEnvironment, HandshakeTimeout: timeout,
		NetDialContext: func(dialing context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(dialing, network, address)
			if err == nil {
				release = context.AfterFunc(ctx, func() { _ = conn.Close() })
			}
			return conn, err
		},
	}
	conn, _, err := dialer.DialContext(ctx, address, nil) //nolint:bodyclose // the dialer leaves nothing to close
	return conn, err
}
