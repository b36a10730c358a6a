package main

import (
	"context"
	"errors"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/server"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/starter"
)

// policySettle is longer than a copy usually stalls, and short enough not to delay a start by much.
const policySettle = 5 * time.Second

func serveCommand() *cobra.Command {
	command := &cobra.Command{Use: "serve", Short: "Run the gate", Args: cobra.NoArgs}
	path := configFlag(command)
	logs := logFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		hangUps := make(chan os.Signal, 1)
		signal.Notify(hangUps, syscall.SIGHUP)
		defer signal.Stop(hangUps)

		tuneGC()
		loaded, err := settings.Load(*path)
		if err != nil {
			return err
		}
		if err := starter.RefusePlaceholders(loaded); err != nil {
			return err
		}
		listener, err := net.Listen("tcp", loaded.Listen)
		if err != nil {
			return err
		}
		log := logs.logger(command.ErrOrStderr())
		s, err := server.New(command.Context(), server.Config{
			Settings: loaded, Clock: clockwork.NewRealClock(), Log: log, Reload: hangUps, PolicySettle: policySettle,
		})
		if err != nil {
			return errors.Join(err, listener.Close())
		}
		debug.FreeOSMemory() // what starting up left behind
		log.Info("listening", "address", listener.Addr().String(), "version", thisBuild().Version)
		cancelNotice := context.AfterFunc(command.Context(), func() {
			log.Info("stopping once the calls in flight have ended")
		})
		defer cancelNotice()
		return s.Serve(command.Context(), listener)
	}
	return command
}
