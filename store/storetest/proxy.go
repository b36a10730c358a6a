package storetest

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

// Proxy stands on loopback between a store and PostgreSQL, so that a test can take the network away.
type Proxy struct {
	// Database is the same database, reached through the proxy.
	Database Database

	mu    sync.Mutex
	cut   bool
	conns []net.Conn
	// doomed, unless nil, marks the next request whose answer is lost.
	doomed []byte
}

// Proxy starts a proxy to a PostgreSQL database, which runs until the test ends.
func (d Database) Proxy(tb testing.TB) *Proxy {
	tb.Helper()
	address, err := url.Parse(string(d))
	if err != nil || !d.IsPostgres() {
		tb.Fatal("only PostgreSQL is reached over a network")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	target := address.Host
	address.Host = listener.Addr().String()
	p := &Proxy{Database: Database(address.String())}

	var relays sync.WaitGroup
	relays.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			relays.Go(func() { p.relay(client, target) })
		}
	})
	tb.Cleanup(func() {
		_ = listener.Close()
		p.Cut()
		relays.Wait()
	})
	return p
}

// Cut closes every connection, and hangs up on new ones until Restore.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		_ = conn.Close()
	}
	p.cut, p.conns = true, nil
}

// Restore lets new connections through again.
func (p *Proxy) Restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = false
}

// LoseAnswerTo lets the next request that holds the text reach PostgreSQL, and hangs up when the answer comes.
func (p *Proxy) LoseAnswerTo(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.doomed = []byte(text)
}

func (p *Proxy) dooms(request []byte) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	found := p.doomed != nil && bytes.Contains(request, p.doomed)
	if found {
		p.doomed = nil
	}
	return found
}

func (p *Proxy) admit(client, server net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.cut {
		p.conns = append(p.conns, client, server)
	}
	return !p.cut
}

func (p *Proxy) relay(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	if !p.admit(client, server) {
		return
	}
	var doomed atomic.Bool
	go func() {
		_, _ = io.Copy(writerFunc(func(request []byte) (int, error) {
			doomed.CompareAndSwap(false, p.dooms(request))
			return server.Write(request)
		}), client)
		_ = server.Close()
	}()
	_, _ = io.Copy(writerFunc(func(answer []byte) (int, error) {
		if doomed.Load() {
			return 0, net.ErrClosed
		}
		return client.Write(answer)
	}), server)
}

type writerFunc func([]byte) (int, error)

func (write writerFunc) Write(data []byte) (int, error) { return write(data) }
