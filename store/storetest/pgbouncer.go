package storetest

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const pgBouncerConfig = `[databases]
%[1]s = host=%[2]s port=%[3]s user=postgres connect_query='SET search_path = %[4]s'

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %[5]d
unix_socket_dir =
auth_type = any
pool_mode = %[7]s
default_pool_size = %[6]d
max_client_conn = 300
server_round_robin = 1
server_login_retry = 1
`

// PgBouncer starts PgBouncer in transaction mode with a pool of the given size, and returns the same database as
// reached through it. It runs until the test ends, and hands each transaction the connection that has waited
// longest. Call it outside a [testing/synctest] bubble.
func (d Database) PgBouncer(tb testing.TB, poolSize int) Database {
	tb.Helper()
	return d.PgBouncerIn(tb, "transaction", poolSize)
}

// PgBouncerIn is [Database.PgBouncer] with any pool_mode.
func (d Database) PgBouncerIn(tb testing.TB, mode string, poolSize int) Database {
	tb.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/pgbouncer")
	}
	if err != nil {
		needProgram(tb, fmt.Errorf("PgBouncer is %w; on Debian it is in the package pgbouncer", errNotInstalled))
	}
	listen, err := ReserveAddress()
	if err != nil {
		tb.Fatal(err)
	}

	// PgBouncer refuses a search_path from its clients, so its own connections set it.
	address := d.url(tb)
	options := address.Query()
	schema := cmp.Or(options.Get("search_path"), "public")
	options.Del("search_path")
	name := strings.TrimPrefix(address.Path, "/")
	config := fmt.Sprintf(pgBouncerConfig, name, address.Hostname(), address.Port(), schema, listen.Port,
		poolSize, mode)
	file := filepath.Join(tb.TempDir(), "pgbouncer.ini")
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		tb.Fatal(err)
	}

	command := exec.Command(program, "--quiet", file)
	if isRoot() { // it refuses to run as root
		command.Args = append(command.Args, "--user=nobody")
	}
	if err := command.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})

	address.Host = listen.String()
	address.RawQuery = options.Encode()
	await(tb, "PgBouncer to listen", func() bool {
		conn, err := net.Dial("tcp", address.Host)
		return err == nil && conn.Close() == nil
	})
	return Database(address.String())
}
