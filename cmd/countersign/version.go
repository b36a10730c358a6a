package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/store"
)

// The linker sets these in a release. Any other build has what the Go tool recorded.
var releaseVersion, releaseCommit string

type build struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitzero"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
	Schema   int64  `json:"schema"`
}

func thisBuild() build {
	info, _ := debug.ReadBuildInfo() // a module's program always has it
	b := build{
		Version:  cmp.Or(releaseVersion, info.Main.Version),
		Commit:   releaseCommit,
		Go:       info.GoVersion,
		Platform: runtime.GOOS + "/" + runtime.GOARCH,
		Schema:   store.NewestSchema,
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			b.Commit = cmp.Or(b.Commit, setting.Value)
		}
	}
	return b
}

func (b build) WriteText(out io.Writer) error {
	_, err := fmt.Fprintf(out, "countersign %s\ncommit      %s\nbuilt with  %s for %s\nschema      %d\n",
		b.Version, cmp.Or(b.Commit, "not recorded"), b.Go, b.Platform, b.Schema)
	return err
}

func versionCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "version",
		Short: "Print the version, and that of the database's schema",
		Args:  cobra.NoArgs,
	}
	out := outputFlag(command)
	command.RunE = func(*cobra.Command, []string) error { return out.result(thisBuild(), nil) }
	return command
}
