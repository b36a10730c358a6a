package main

import (
	"encoding/json"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/countersign-bot/countersign/store/storetest"
)

func TestStoredProposalsAreReadBesideARunningServer(t *testing.T) {
	runBesideServer(t, "policy_stored.txtar")
}

func TestTheTrailIsVerifiedAndExportedBesideARunningServer(t *testing.T) {
	runBesideServer(t, "audit.txtar")
}

func TestAReportIsReadBesideARunningServer(t *testing.T) {
	runBesideServer(t, "report.txtar")
}

func TestPeopleAreInvitedBesideARunningServer(t *testing.T) {
	runBesideServer(t, "invite.txtar")
}

// runBesideServer runs a script that starts a server at $ADDRESS, for an agent with $TOKEN.
func runBesideServer(t *testing.T, script string) {
	testscript.Run(t, testscript.Params{
		Files:               []string{filepath.Join("testdata", script)},
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"propose": postProposal, "append": appendFile, "head": trailHead},
		Setup: func(env *testscript.Env) error {
			address, err := storetest.ReserveAddress()
			if err != nil {
				return err
			}
			env.Setenv("ADDRESS", address.String())
			env.Setenv("TOKEN", strings.Repeat("t0", 16))
			return nil
		},
	})
}

// postProposal waits for the server, posts its argument, and puts the proposal's id in $PROPOSAL.
func postProposal(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", ts.Getenv("ADDRESS")); err == nil {
			ts.Check(conn.Close())
			break
		} else if time.Now().After(deadline) {
			ts.Fatalf("the server did not start: %v", err)
		}
	}
	request, err := http.NewRequest(http.MethodPost, "http://"+ts.Getenv("ADDRESS")+"/v1/proposals", strings.NewReader(args[0]))
	ts.Check(err)
	request.Header.Set("Authorization", "Bearer "+ts.Getenv("TOKEN"))
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	ts.Check(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusCreated {
		ts.Fatalf("the server answered %s", response.Status)
	}
	var proposal struct{ ID string }
	ts.Check(json.NewDecoder(response.Body).Decode(&proposal))
	ts.Setenv("PROPOSAL", proposal.ID)
}

func appendFile(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(ts.ReadFile(args[0])+ts.ReadFile(args[1])), 0o600))
}

// trailHead puts the head that `audit verify` printed in $HEAD.
func trailHead(ts *testscript.TestScript, _ bool, _ []string) {
	_, head, _ := strings.Cut(ts.ReadFile("stdout"), "Head: ")
	ts.Setenv("HEAD", strings.TrimSpace(head))
}
