package main

import (
	"errors"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/jonboulle/clockwork"
	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/server"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
)

func serveCommand() *cobra.Command {
	command := &cobra.Command{Use: "serve", Short: "Run the gate", Args: cobra.NoArgs}
	path := configFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		hangUps := make(chan os.Signal, 1)
		signal.Notify(hangUps, syscall.SIGHUP)
		defer signal.Stop(hangUps)

		defer runtime.KeepAlive(paceCollector())
		loaded, err := settings.Load(*path)
		if err != nil {
			return err
		}
		listener, err := net.Listen("tcp", loaded.Listen)
		if err != nil {
			return err
		}
		log := slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
		s, err := server.New(command.Context(), server.Config{Settings: loaded, Clock: clockwork.NewRealClock(), Log: log, Reload: hangUps})
		if err != nil {
			return errors.Join(err, listener.Close())
		}
		log.Info("listening", "address", listener.Addr().String())
		return s.Serve(command.Context(), listener)
	}
	return command
}
