//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/jonboulle/clockwork"
	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/bot/command"
)

var (
	// A command ends at a comment, at the next command, or at the bracket that holds it.
	commandInBlock = regexp.MustCompile(`(?m)(?:^(?:\$ )?|&& |<\(|go run \./cmd/)(countersign .*?)(?: +#| &&|\)$|\) +#|$)`)
	shellWord      = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
	// synopsisMarks are in such lines as `countersign policy check [FILE]`.
	synopsisMarks = strings.NewReplacer("[", "", "]", "", "…", "")
)

// commandLines returns the page's commands that are given in full, in order.
func (p page) commandLines() (lines []string) {
	for _, block := range p.blocks {
		if block.language == "sh" || block.language == "console" {
			for _, match := range commandInBlock.FindAllStringSubmatch(block.text, -1) {
				lines = append(lines, match[1])
			}
		}
	}
	return lines
}

// parseCommandLine finds the command, and gives it the flags. It runs nothing.
func parseCommandLine(line string) (*cobra.Command, error) {
	line, _, _ = strings.Cut(line, " > ")
	root := rootCommand()
	root.InitDefaultCompletionCmd()
	found, rest, err := root.Find(shellWord.FindAllString(line, -1)[1:])
	if err == nil {
		err = found.ParseFlags(rest)
	}
	if err == nil && found.HasSubCommands() && found.Flags().NArg() > 0 {
		err = fmt.Errorf("%s has no subcommand %q", found.Name(), found.Flags().Arg(0))
	}
	if err != nil {
		return nil, err
	}
	return found, found.ValidateFlagGroups()
}

func TestTheManualsCommandLinesParse(t *testing.T) {
	for _, p := range readManual(t) {
		for _, line := range p.commandLines() {
			found, err := parseCommandLine(line)
			if err == nil {
				err = found.ValidateArgs(found.Flags().Args())
			}
			if err != nil {
				t.Errorf("%s: %s: %v", p.path, line, err)
			}
		}
		for _, span := range p.spans { // a sentence may name a command without its arguments
			if strings.HasPrefix(span, "countersign ") {
				if _, err := parseCommandLine(synopsisMarks.Replace(span)); err != nil {
					t.Errorf("%s: %s: %v", p.path, span, err)
				}
			}
		}
	}
}

func TestTheManualsSlashCommandsExist(t *testing.T) {
	t.Parallel()
	for _, p := range readManual(t) {
		for _, span := range p.spans {
			if !strings.HasPrefix(span, "/"+command.Root+" ") {
				continue
			}
			given := command.Parse(span)
			spec, known := command.Find(given.Name)
			lacking := slices.ContainsFunc(spec.Options, func(o command.Option) bool { return o.Required && given.Args[o.Name] == "" })
			if !known || given.Surplus || lacking {
				t.Errorf("%s: %q is not a whole command", p.path, span)
			}
		}
	}
}

// offlineCommands need nothing but a folder.
var offlineCommands = []string{"init", "policy", "audit", "report", "backup", "version", "completion"}

func TestTheManualsOfflineCommandsRun(t *testing.T) {
	gate, id := followTheReadme(t)
	_, head, _ := strings.Cut(gate.start("", "audit", "verify").exits(0), "Head: ")
	// These are what a reader fills in.
	onSlack := strings.NewReplacer("--id ID", "--id "+id, "SEQ:HASH", strings.TrimSpace(head), "--channel ID", "--channel C0001", "--user ID", "--user U0001")
	onDiscord := strings.NewReplacer(" ID", " "+reviewer)

	for _, p := range readManual(t) {
		t.Run(p.path, func(t *testing.T) {
			a := agentSide{TB: t, folder: t.TempDir()}
			a.must(os.CopyFS(a.folder, os.DirFS(gate.folder)))
			a.must(os.CopyFS(filepath.Join(a.folder, "manifests", "example"), os.DirFS("../../manifests/example")))
			for _, line := range p.commandLines() {
				if !slices.Contains(offlineCommands, strings.Fields(line)[1]) || strings.Contains(line, " /") { // never outside the folder
					continue
				}
				fill := onSlack
				if strings.Contains(line, "--discord") {
					fill = onDiscord
				}
				printed := a.startProgram("sh", "", "-c", fill.Replace(line)).exits(0)
				for _, block := range p.blocks {
					if shown, ok := strings.CutPrefix(block.text, "$ "+line+"\n"); ok && shown != printed {
						t.Errorf("%s printed:\n%s", line, printed)
					}
				}
			}
		})
	}
}

// followTheReadme goes from init to a first card, with no executor, and returns the folder and the proposal's id.
// Its only edits to the files point them at the fake and at a free port.
func followTheReadme(t *testing.T) (agentSide, string) {
	guild := discordtest.Start(t, clockwork.NewRealClock())
	guild.AddChannel(cardChannel)
	guild.SetUsers(discordtest.User{ID: reviewer})

	a := agentSide{TB: t, folder: t.TempDir()}
	a.start("", "init", "--discord", "--application-id", discordtest.ApplicationID, "--guild-id", discordtest.GuildID, "--channel", cardChannel, "--user", reviewer).exits(0)
	path := filepath.Join(a.folder, "countersign.yaml")
	edits := strings.NewReplacer("\ndiscord:\n", "\ndiscord:\n  api_url: "+guild.APIURL()+"\n", ":8080", ":0")
	a.must(os.WriteFile(path, []byte(edits.Replace(a.read(path))), 0o600))
	a.wantText(a.read(path), guild.APIURL())
	a.must(os.WriteFile(filepath.Join(a.folder, "private", "discord-bot-token"), []byte(discordtest.BotToken), 0o600))
	a.token = strings.TrimSpace(a.read(filepath.Join(a.folder, "private", "helpdesk-agent-token")))

	s := opsServe(a)
	request := regexp.MustCompile(`-d '(.*)'`).FindStringSubmatch(a.read("../../README.md"))[1]
	p := s.call(http.MethodPost, "/v1/proposals", request)
	if p.State != client.Pending {
		t.Fatalf("the README's request gave %+v", p)
	}
	guild.WaitMessage(cardChannel, "Proposal "+p.ID)
	s.stop(syscall.SIGTERM)
	a.must(s.Wait())
	return a, p.ID
}
