// Package child runs a server as a child process and sees that it ends.
package child

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

const (
	startTimeout  = 30 * time.Second
	stopTimeout   = 15 * time.Second
	probeInterval = 20 * time.Millisecond
	logTailBytes  = 2000
)

// Process is a running server.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

// FreeAddress returns a loopback address on which nothing listens.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// Start runs cmd and returns once ready succeeds. The output goes to a file in
// cmd.Dir, since draining a pipe would take processor time from the server.
func Start(ctx context.Context, cmd *exec.Cmd, ready func(context.Context) error) (*Process, error) {
	log, err := os.Create(filepath.Join(cmd.Dir, "output.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}

	p := &Process{cmd: cmd, logPath: log.Name(), exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // the outcome stays in cmd.ProcessState
	}()
	if err := p.await(ctx, ready); err != nil {
		p.Stop()
		return nil, p.Explain(err)
	}
	return p, nil
}

func (p *Process) await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return errors.New("exited before it was ready")
		case <-ctx.Done():
			return fmt.Errorf("never became ready: %w", err)
		case <-time.After(probeInterval):
		}
	}
}

// Stop interrupts the process, kills it if it lingers, and waits for its end.
func (p *Process) Stop() {
	// Signalling fails only if the process has ended already.
	_ = p.cmd.Process.Signal(os.Interrupt)
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}

// Explain adds to err how a stopped process ended and what it printed last.
func (p *Process) Explain(err error) error {
	output, readErr := os.ReadFile(p.logPath)
	if readErr != nil {
		return errors.Join(err, readErr)
	}
	tail := output[max(0, len(output)-logTailBytes):]
	program := filepath.Base(p.cmd.Path)
	return fmt.Errorf("%w\n%s ended with %s; its last output:\n%s", err, program, p.cmd.ProcessState, tail)
}

// ResidentBytes returns the resident memory, or zero where it cannot be read.
func (p *Process) ResidentBytes() uint64 {
	proc, err := process.NewProcess(int32(p.cmd.Process.Pid))
	if err != nil {
		return 0
	}
	memory, err := proc.MemoryInfo()
	if err != nil {
		return 0
	}
	return memory.RSS
}

// PeakResidentBytes returns the peak of resident memory. Only Linux records it; elsewhere this is the current amount.
func (p *Process) PeakResidentBytes() uint64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes uint64
	if _, err := fmt.Sscan(line, &kilobytes); err != nil {
		return p.ResidentBytes()
	}
	return kilobytes << 10
}
