package main

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
)

// program is a gate that the benchmark builds and runs as a child process.
type program struct {
	name   string
	title  string
	source string // folder of the main package, from this one
	module string // whose version is reported
	args   func(options) []string
}

var (
	countersign = &program{
		name:   "countersign",
		title:  "Countersign",
		source: "../countersign",
		module: "github.com/countersign-bot/countersign",
		args:   func(options) []string { return []string{"serve", "--config", "config/countersign.yaml"} },
	}
	peer = &program{
		name:   "peer",
		title:  "DBOS Transact",
		source: "peer",
		module: "github.com/dbos-inc/dbos-transact-golang",
		args:   func(o options) []string { return []string{"-pool", strconv.Itoa(o.peerPool)} },
	}
)

// target is a program on a store: one row of the table.
type target struct {
	name       string
	program    *program
	onPostgres bool
}

var allTargets = []target{
	{name: "sqlite", program: countersign},
	{name: "postgres", program: countersign, onPostgres: true},
	{name: "peer", program: peer, onPostgres: true},
}

func (t target) String() string {
	if t.onPostgres {
		return t.program.title + ", PostgreSQL"
	}
	return t.program.title + ", SQLite"
}

func programsOf(targets []target) []*program {
	var programs []*program
	for _, t := range targets {
		if !slices.Contains(programs, t.program) {
			programs = append(programs, t.program)
		}
	}
	return programs
}

// build compiles the program into dir and returns its version.
func (p *program) build(ctx context.Context, dir string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", "build", "-C", p.source, "-o", p.binary(dir))
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", p.name, err, output)
	}
	info, err := buildinfo.ReadFile(p.binary(dir))
	if err != nil {
		return "", err
	}
	for _, module := range append(info.Deps, &info.Main) {
		if module.Path == p.module {
			return module.Version, nil
		}
	}
	return "", fmt.Errorf("%s was not built from %s", p.name, p.module)
}

func (p *program) binary(dir string) string {
	return filepath.Join(dir, p.name)
}
