package main

import (
	"net"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const isolatedVariable = "COUNTERSIGN_TEST_ISOLATED"

// isolated runs a test in a process of its own, in a network namespace that has nothing but loopback.
// It skips the test where the system gives no such namespace.
func isolated(t *testing.T, test func(*testing.T)) {
	if os.Getenv(isolatedVariable) == t.Name() {
		raiseLoopback(t)
		test(t)
		return
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	probe := inNamespace(t, "true")
	if err := probe.Run(); err != nil {
		t.Skipf("this runs only in a network namespace of its own, and the system gives none: %v", err)
	}
	child := inNamespace(t, self, "-test.v", "-test.timeout=5m", "-test.run=^"+regexp.QuoteMeta(t.Name())+"$")
	child.Env = append(child.Environ(), isolatedVariable+"="+t.Name())
	output, err := child.CombinedOutput()
	switch {
	case err != nil:
		t.Fatalf("%v\n%s", err, output)
	case !regexp.MustCompile(`(?m)^--- PASS`).Match(output):
		t.Skipf("%s", output)
	}
}

func inNamespace(t *testing.T, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), program, args...)
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	return command
}

// raiseLoopback first makes sure that the namespace is a new one, in which every interface is down.
func raiseLoopback(t *testing.T) {
	must := agentSide{TB: t}.must
	interfaces, err := net.Interfaces()
	must(err)
	for _, found := range interfaces {
		if found.Flags&net.FlagUp != 0 {
			t.Fatalf("the network is not isolated: %s is up", found.Name)
		}
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	must(err)
	defer func() { must(unix.Close(socket)) }()
	request, err := unix.NewIfreq("lo")
	must(err)
	request.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request); err != nil {
		t.Skipf("the system does not let this test use loopback in its own network namespace: %v", err)
	}
}
