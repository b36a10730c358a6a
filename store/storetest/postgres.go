package storetest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
)

var errNoPostgres = errors.New("PostgreSQL's programs (initdb, pg_ctl) are not installed; on Debian they are in the package postgresql")

// server is a throw-away PostgreSQL on loopback.
type server struct{ programs, dir, url string }

func startPostgres() (*server, error) {
	programs, err := findPrograms()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "countersign-postgres-")
	if err != nil {
		return nil, err
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	s := &server{programs, dir, fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres?sslmode=disable", port)}

	if isRoot() {
		err = exec.Command("chown", "nobody", dir).Run()
	}
	if err == nil {
		err = s.run("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C")
	}
	if err == nil {
		options := fmt.Sprintf("-p %d -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=300", port)
		err = s.run("pg_ctl", "--wait", "--log", filepath.Join(dir, "log"), "--options", options, "start")
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return s, nil
}

func (s *server) stop() {
	_ = s.run("pg_ctl", "--mode=immediate", "stop")
	_ = os.RemoveAll(s.dir)
}

func (s *server) run(program string, args ...string) error {
	argv := append([]string{filepath.Join(s.programs, program), "--pgdata", filepath.Join(s.dir, "data")}, args...)
	if isRoot() { // PostgreSQL refuses to run as root
		argv = append([]string{"runuser", "--user", "nobody", "--"}, argv...)
	}
	command := exec.Command(argv[0], argv[1:]...)
	command.Dir = s.dir
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}

func isRoot() bool { return os.Geteuid() == 0 }

func findPrograms() (string, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(path), nil
	}
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		return filepath.Dir(debian[len(debian)-1]), nil
	}
	return "", errNoPostgres
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}
