package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// report is a result that can be written as text, as well as JSON.
type report interface{ WriteText(io.Writer) error }

// output writes a command's result in the form that was asked for.
type output struct {
	command *cobra.Command
	asJSON  *bool
}

func outputFlag(command *cobra.Command) output {
	return output{command, command.Flags().Bool("json", false, "print the result as JSON")}
}

func (o output) result(r report, err error) error {
	if err != nil {
		return o.fail(err)
	}
	return o.write(r)
}

func (o output) write(r report) error {
	if *o.asJSON {
		return o.writeJSON(r)
	}
	return r.WriteText(o.command.OutOrStdout())
}

// fail returns the error. With --json, it also prints a file's faults as JSON.
func (o output) fail(err error) error {
	if inFile, ok := errors.AsType[*yamlfile.Error](err); ok && *o.asJSON {
		return errors.Join(err, o.writeJSON(map[string][]yamlfile.Fault{"faults": inFile.Faults}))
	}
	return err
}

func (o output) writeJSON(value any) error {
	text, err := json.Marshal(value, jsontext.Multiline(true), json.Deterministic(true))
	if err == nil {
		_, err = fmt.Fprintf(o.command.OutOrStdout(), "%s\n", card.VisibleJSON(text))
	}
	return err
}
