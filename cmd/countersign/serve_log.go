package main

import (
	"errors"
	"io"
	"log/slog"

	"github.com/spf13/cobra"
)

type logFormat string

const (
	textLog logFormat = "text"
	jsonLog logFormat = "json"
)

func (f logFormat) MarshalText() ([]byte, error) { return []byte(f), nil }

func (f *logFormat) UnmarshalText(text []byte) error {
	*f = logFormat(text)
	if *f != textLog && *f != jsonLog {
		return errors.New("it must be text or json")
	}
	return nil
}

type logOptions struct {
	format logFormat
	level  slog.Level
}

func logFlags(command *cobra.Command) *logOptions {
	o := new(logOptions)
	command.Flags().TextVar(&o.format, "log-format", textLog, "the log's `format`: text or json")
	command.Flags().TextVar(&o.level, "log-level", slog.LevelInfo,
		"the lowest `level` that is logged: debug, info, warn or error")
	completeWith(command, "log-format", string(textLog), string(jsonLog))
	completeWith(command, "log-level", "debug", "info", "warn", "error")
	return o
}

func (o *logOptions) logger(out io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: o.level}
	if o.format == jsonLog {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}
