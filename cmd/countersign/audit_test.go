package main

import (
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestTheTrailIsVerifiedAndExportedBesideARunningServer(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Files:               []string{filepath.Join("testdata", "audit.txtar")},
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"propose": postProposal, "head": trailHead},
		Setup: func(env *testscript.Env) error {
			free, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				return err
			}
			env.Setenv("ADDRESS", free.Addr().String())
			env.Setenv("TOKEN", strings.Repeat("t0", 16))
			return free.Close()
		},
	})
}

// trailHead puts the head that `audit verify` printed in $HEAD.
func trailHead(ts *testscript.TestScript, _ bool, _ []string) {
	_, head, _ := strings.Cut(ts.ReadFile("stdout"), "Head: ")
	ts.Setenv("HEAD", strings.TrimSpace(head))
}
