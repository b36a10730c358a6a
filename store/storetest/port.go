package storetest

import (
	"errors"
	"math/rand/v2"
	"net"
	"sync"
)

// Ports in this range lie below those that any system gives to outgoing connections, or to listeners on port 0.
const firstPort, lastPort = 20000, 28000

var reserved struct {
	sync.Mutex
	locks []net.PacketConn // kept, so that the collector does not close them
}

// ReserveAddress returns a loopback address for another program to listen on. Nothing else takes it while this
// process lives, however long that program needs to start, and even while it is stopped.
func ReserveAddress() (*net.TCPAddr, error) {
	const tries = 100
	for range tries {
		address := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: firstPort + rand.IntN(lastPort-firstPort)}
		if lock(address) && isFree(address) {
			return address, nil
		}
	}
	return nil, errors.New("no loopback port is free")
}

// lock holds the UDP port of the same number, which the tests of other packages respect.
func lock(address *net.TCPAddr) bool {
	conn, err := net.ListenPacket("udp", address.String())
	if err != nil {
		return false
	}
	reserved.Lock()
	defer reserved.Unlock()
	reserved.locks = append(reserved.locks, conn)
	return true
}

func isFree(address *net.TCPAddr) bool {
	listener, err := net.ListenTCP("tcp", address)
	return err == nil && listener.Close() == nil
}
