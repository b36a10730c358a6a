package storetest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var errNotInstalled = errors.New("not installed")

// Server is a throw-away PostgreSQL on loopback.
type Server struct {
	Database Database

	programs, dir string
	listen        *net.TCPAddr
}

// Shutdown is a way to stop PostgreSQL.
type Shutdown string

// The ways to stop.
const (
	Fast      Shutdown = "fast"      // ends every session, and writes a checkpoint
	Immediate Shutdown = "immediate" // as in a crash: the next start recovers from the log
)

// OwnPostgres starts a server that the test shares with no other, and so may stop. It is removed when the test ends.
func OwnPostgres(tb testing.TB) *Server {
	tb.Helper()
	s, err := startPostgres()
	needProgram(tb, err)
	tb.Cleanup(s.remove)
	return s
}

func needProgram(tb testing.TB, startErr error) {
	tb.Helper()
	if errors.Is(startErr, errNotInstalled) && os.Getenv("CI") != "true" {
		tb.Skip(startErr)
	} else if startErr != nil {
		tb.Fatal(startErr)
	}
}

// newServer finds a folder and a port for a server that has no data yet.
func newServer() (*Server, error) {
	programs, err := findPrograms()
	if err != nil {
		return nil, err
	}
	address, err := ReserveAddress()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "countersign-postgres-")
	if err != nil {
		return nil, err
	}
	if isRoot() {
		if err := exec.Command("chown", "nobody", dir).Run(); err != nil {
			return nil, errors.Join(err, os.Remove(dir))
		}
	}
	database := Database("postgres://postgres@" + address.String() + "/postgres?sslmode=disable")
	return &Server{database, programs, dir, address}, nil
}

func startPostgres(settings ...string) (*Server, error) {
	s, err := newServer()
	if err != nil {
		return nil, err
	}
	err = s.run("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C")
	if err == nil {
		err = s.configure(settings)
	}
	if err == nil {
		err = s.Start()
	}
	if err != nil {
		s.remove()
		return nil, err
	}
	return s, nil
}

// configure writes the file that is otherwise for ALTER SYSTEM.
func (s *Server) configure(settings []string) error {
	file := filepath.Join(s.dir, "data", "postgresql.auto.conf")
	return os.WriteFile(file, []byte(strings.Join(settings, "\n")+"\n"), 0o600)
}

func (s *Server) address() string { return s.listen.String() }

// Start returns once the server takes connections, at the same address as before.
func (s *Server) Start() error {
	const fixed = "-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=300"
	options := fmt.Sprintf("-p %d %s", s.listen.Port, fixed)
	logFile := filepath.Join(s.dir, "log")
	if err := s.run("pg_ctl", "--wait", "--log", logFile, "--options", options, "start"); err != nil {
		log, _ := os.ReadFile(logFile) // there may be none
		return fmt.Errorf("%w%s", err, log)
	}
	return nil
}

// Stop returns once the server is gone. Its data stays.
func (s *Server) Stop(how Shutdown) error { return s.run("pg_ctl", "--mode", string(how), "stop") }

// FillDisk has Linux refuse the server's writes beyond the first page of any file, until it is next started.
func (s *Server) FillDisk() error {
	const script = `read -r server < data/postmaster.pid && prlimit --pid "$server" --fsize=4096: || exit
		for child in $(cat "/proc/$server/task/$server/children"); do
			prlimit --pid "$child" --fsize=4096: || true
		done`
	return s.asOwner("sh", "-c", script)
}

func (s *Server) remove() {
	_ = s.Stop(Immediate)
	_ = os.RemoveAll(s.dir)
}

func (s *Server) run(program string, args ...string) error {
	args = append([]string{"--pgdata", filepath.Join(s.dir, "data")}, args...)
	return s.asOwner(filepath.Join(s.programs, program), args...)
}

func (s *Server) asOwner(program string, args ...string) error {
	argv := append([]string{program}, args...)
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
		path, err = filepath.EvalSymlinks(path) // its siblings need not be linked too
		return filepath.Dir(path), err
	}
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		return filepath.Dir(debian[len(debian)-1]), nil
	}
	return "", fmt.Errorf("PostgreSQL is %w; on Debian it is in the package postgresql", errNotInstalled)
}
