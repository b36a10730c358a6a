package storetest

import (
	"net"
	"os/exec"
	"testing"
)

// Address is [ReserveAddress] for a test, as host:port.
func Address(tb testing.TB) string {
	tb.Helper()
	address, err := ReserveAddress()
	if err != nil {
		tb.Fatal(err)
	}
	return address.String()
}

// Serve runs a program until the test ends, and waits until it listens on the addresses. The program inherits no
// environment, which could change its settings.
func Serve(tb testing.TB, program string, args []string, addresses ...string) {
	tb.Helper()
	command := exec.Command(program, args...)
	command.Dir = tb.TempDir()
	command.Env = []string{"HOME=" + command.Dir}
	if err := command.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	for _, address := range addresses {
		await(tb, program+" to listen", func() bool {
			conn, err := net.Dial("tcp", address)
			return err == nil && conn.Close() == nil
		})
	}
}
