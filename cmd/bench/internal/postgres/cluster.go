package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/countersign-bot/countersign/cmd/bench/internal/child"
)

// Start runs a server of its own, on loopback and in a temporary folder.
// Calling stop ends the server and removes the folder.
func Start(ctx context.Context) (server *Server, stop func(), err error) {
	dir, err := os.MkdirTemp("", "countersign-bench-postgres-")
	if err != nil {
		return nil, nil, err
	}
	defer func() {
		if err != nil {
			os.RemoveAll(dir)
		}
	}()

	c := cluster{dir: dir, password: rand.Text()}
	if c.bin, err = findBinaries(); err != nil {
		return nil, nil, err
	}
	if c.owner, err = unprivilegedOwner(); err != nil {
		return nil, nil, fmt.Errorf("PostgreSQL does not run as root: %w", err)
	}
	if err := c.initialize(ctx); err != nil {
		return nil, nil, err
	}
	server, process, err := c.serve(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("start PostgreSQL: %w", err)
	}
	return server, func() {
		process.Stop()
		os.RemoveAll(dir)
	}, nil
}

type cluster struct {
	bin      string
	dir      string
	password string
	owner    *syscall.Credential // nil for the current user
}

func (c cluster) initialize(ctx context.Context) error {
	passwordFile := filepath.Join(c.dir, "password")
	if err := os.WriteFile(passwordFile, []byte(c.password), 0o600); err != nil {
		return err
	}
	if c.owner != nil {
		for _, path := range []string{passwordFile, c.dir} {
			if err := os.Chown(path, int(c.owner.Uid), int(c.owner.Gid)); err != nil {
				return err
			}
		}
	}
	initdb := c.command(ctx, "initdb", "--pgdata=data", "--username=bench", "--pwfile="+passwordFile,
		"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C")
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return nil
}

func (c cluster) serve(ctx context.Context) (*Server, *child.Process, error) {
	address, err := child.FreeAddress()
	if err != nil {
		return nil, nil, err
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, nil, err
	}
	// Cancelling would kill the server and orphan its backends; Stop is orderly.
	cmd := c.command(context.WithoutCancel(ctx), "postgres", "-D", "data", "-h", host, "-p", port,
		"--unix_socket_directories=", "--fsync=on", "--synchronous_commit=on",
		// As in production: the tables stay in memory, and no checkpoint is forced during a run.
		"--shared_buffers=1GB", "--max_wal_size=8GB")

	var server *Server
	process, err := child.Start(ctx, cmd, func(ctx context.Context) (err error) {
		server, err = Connect(ctx, "postgres://bench:"+c.password+"@"+address+"/postgres?sslmode=disable")
		return err
	})
	return server, process, err
}

func (c cluster) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(c.bin, name), args...)
	cmd.Dir = c.dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: c.owner}
	return cmd
}

// findBinaries also looks where Debian keeps the server, which is off the PATH.
func findBinaries() (string, error) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(initdb), nil
	}
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1]), nil
	}
	return "", errors.New("initdb not found: install PostgreSQL, or name a server with -postgres")
}

// unprivilegedOwner returns the postgres user to root, and nil to anyone else.
func unprivilegedOwner() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		return nil, err
	}
	uid, uidErr := strconv.ParseUint(account.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(account.Gid, 10, 32)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}
