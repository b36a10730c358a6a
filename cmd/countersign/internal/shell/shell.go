// Package shell runs a command once the gate has approved it.
package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/ask"
)

// NothingRan is the exit code when the command was never started.
const NothingRan = 125

// signalExitBase is added to the number of the signal that ended a command, as shells do.
const signalExitBase = 128

// invocation is the arguments of the proposal.
type invocation struct {
	Argv []string `json:"argv"`
	Cwd  string   `json:"cwd"`
}

// Run proposes argv in the working directory, runs what is approved, and reports the outcome. The exit
// code is valid even with an error, since the error may concern only the report.
func Run(ctx context.Context, q ask.Question, argv []string) (exitCode int, err error) {
	cwd, err := workingDirectory()
	if err != nil {
		return NothingRan, err
	}
	if !utf8.ValidString(cwd) || slices.ContainsFunc(argv, func(word string) bool { return !utf8.ValidString(word) }) {
		return NothingRan, errors.New("nothing was proposed: the command and the working directory " +
			"must be valid UTF-8, or a reviewer could not see them exactly")
	}
	if q.Request.Args, err = json.Marshal(invocation{argv, cwd}); err != nil {
		return NothingRan, err
	}
	q.Place = ask.Place{Project: cwd, Home: ask.HomeFolder()}
	grant, err := ask.Claim(ctx, q, readInvocation)
	if err != nil {
		return NothingRan, err
	}
	if approved := grant.Approved; approved.Cwd != cwd || !slices.Equal(approved.Argv, argv) {
		notice := fmt.Sprintf("A reviewer edited it. Running %q in %q.", approved.Argv, approved.Cwd)
		fmt.Fprintln(q.Progress, card.Visible(notice))
	}

	ended, err := grant.Approved.run(ctx)
	if ended == nil {
		failure := ask.Result{Error: "it could not be started"} // the cause would quote argv, which may be secret
		reportErr := ask.Report(ctx, q.Gate, grant.ID, client.Failed, failure)
		return NothingRan, errors.Join(fmt.Errorf("the command could not be started: %w", err), reportErr)
	}
	exitCode, state, result := outcome(ended)
	return exitCode, ask.Report(ctx, q.Gate, grant.ID, state, result)
}

// workingDirectory resolves links, so that a folder has one name however it was reached.
func workingDirectory() (string, error) {
	cwd, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(cwd)
}

// readInvocation refuses any other argument, since a reviewer would have approved it and it would be ignored.
func readInvocation(args jsontext.Value) (approved invocation, err error) {
	err = json.Unmarshal(args, &approved, json.RejectUnknownMembers(true))
	if err != nil || len(approved.Argv) == 0 || !filepath.IsAbs(approved.Cwd) {
		return invocation{}, errors.New("the approved arguments must be a command in argv, " +
			"an absolute path in cwd, and nothing else")
	}
	return approved, nil
}

// run returns how the process ended, or nil if it never began.
func (i invocation) run(ctx context.Context) (*os.ProcessState, error) {
	command := exec.Command(i.Argv[0], i.Argv[1:]...)
	command.Dir = i.Cwd
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	isToken := func(variable string) bool { return strings.HasPrefix(variable, "COUNTERSIGN_TOKEN=") }
	command.Env = slices.DeleteFunc(command.Environ(), isToken)

	signals := make(chan os.Signal, len(forwarded))
	for _, s := range forwarded {
		if !signal.Ignored(s) { // under nohup, the command must inherit that
			signal.Notify(signals, s)
		}
	}
	defer close(signals)
	defer signal.Stop(signals)
	if ctx.Err() != nil { // a signal that came before these were watched
		return nil, context.Cause(ctx)
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	go func() {
		for s := range signals {
			if !sentByTerminal(s) {
				_ = command.Process.Signal(s) // it may just have ended
			}
		}
	}()
	err := command.Wait()
	return command.ProcessState, err
}

// outcome never returns Failed, which would mean that nothing happened: a command can fail half-way.
func outcome(ended *os.ProcessState) (exitCode int, state client.State, result ask.Result) {
	status := ended.Sys().(syscall.WaitStatus)
	switch {
	case status.Signaled():
		return signalExitBase + int(status.Signal()), client.Indeterminate, ask.Result{Signal: status.Signal().String()}
	case ended.Success():
		return 0, client.Executed, ask.Result{ExitCode: new(0)}
	default:
		return ended.ExitCode(), client.Indeterminate, ask.Result{ExitCode: new(ended.ExitCode())}
	}
}
