package storetest

import (
	"io"
	"net"
	"net/url"
	"sync"
	"testing"
)

// Proxy stands on loopback between a store and PostgreSQL, so that a test can take the network away.
type Proxy struct {
	// Database is the same database, reached through the proxy.
	Database Database

	mu    sync.Mutex
	cut   bool
	conns []net.Conn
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
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}
