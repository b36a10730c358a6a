package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

// suite is a benchmark of the main module, and how to show the metrics that it reports.
type suite struct {
	pkg, benchmark string
	flags          []string
	label          string // of the one row of a benchmark without parts
	columns        []column
	method         string
}

// metrics are the values of one result, by unit.
type metrics map[string]float64

func (s suite) measure(ctx context.Context, _ options, dir string) (string, error) {
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", "test", "-C", "../..", s.pkg,
		"-run=^$", "-bench=^"+s.benchmark+"$", "-timeout=30m")
	cmd.Args = append(cmd.Args, s.flags...)
	cmd.Env = append(cmd.Environ(), "CI=true", "GOTMPDIR="+dir) // CI makes a missing PostgreSQL a failure
	cmd.Stdout = io.MultiWriter(&output, os.Stderr)
	cmd.Stderr = os.Stderr
	// Killing only the go command would leave the benchmark running.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) }
	if err := cmd.Run(); err != nil {
		return "", err
	}
	return s.table(output.String())
}

// resultLine has the name of a benchmark's part, and its pairs of value and unit.
var resultLine = regexp.MustCompile(`(?m)^Benchmark\w+/?(\S*?)(?:-\d+)?[ \t]+\d+[ \t]+(\S.*)$`)

func (s suite) table(output string) (string, error) {
	results := resultLine.FindAllStringSubmatch(output, -1)
	if len(results) == 0 {
		return "", errors.New("the benchmark gave no result")
	}
	out := newResultTable(s.columns)
	for _, result := range results {
		values, err := s.parse(result[2])
		if err != nil {
			return "", fmt.Errorf("%s: %w", result[0], err)
		}
		out.add(cmp.Or(strings.NewReplacer("_", " ", "/", ": ").Replace(result[1]), s.label), values)
	}
	return out.String() + "\n" + s.method, nil
}

// parse refuses a result that lacks a figure, which would pass for zero and meet any target.
func (s suite) parse(pairs string) (values metrics, err error) {
	values = metrics{}
	for fields := strings.Fields(pairs); len(fields) >= 2; fields = fields[2:] {
		if values[fields[1]], err = strconv.ParseFloat(fields[0], 64); err != nil {
			return nil, err
		}
	}
	for _, c := range s.columns {
		for _, unit := range c.units {
			if values[unit] <= 0 {
				return nil, fmt.Errorf("%s is missing", unit)
			}
		}
	}
	return values, nil
}
