package connlimit

import (
	"bytes"
	"container/list"
	"net"
	"time"
)

const (
	// byteCost allows for buffers that grow by doubling, and lineCost for a header's entry in a map.
	byteCost = 2
	lineCost = 128

	// A client that takes longer than writeTimeout to read writePiece bytes of a reply is dropped.
	writeTimeout = 30 * time.Second
	writePiece   = 256 << 10
)

type limitedListener struct {
	net.Listener
	limiter *limiter
}

func (l limitedListener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &conn{Conn: accepted, limiter: l.limiter}, nil
}

// conn charges the limiter for what it reads. The limiter's lock guards queue, place and cost.
type conn struct {
	net.Conn
	limiter *limiter
	queue   *list.List // nil while it is not tracked
	place   *list.Element
	cost    int
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.limiter.charge(c, n*byteCost+bytes.Count(p[:n], []byte{'\n'})*lineCost)
	}
	return n, err
}

// Write gives up on a client that has stopped reading. The server's own WriteTimeout would also end long waits.
func (c *conn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		_ = c.SetWriteDeadline(time.Now().Add(writeTimeout)) // if it is closed, the write says so
		var n int
		n, err = c.Conn.Write(p[written:min(written+writePiece, len(p))])
		written += n
	}
	return written, err
}

// CloseWrite lets the server finish a reply before it closes a connection with unread input.
func (c *conn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}
