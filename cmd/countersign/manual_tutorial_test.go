//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/store/storetest"
)

const tutorialPath = "docs/tutorial.md"

var (
	// tutorialStep matches a code block, and the prose up to the next block or heading.
	tutorialStep = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```\n([^`#]*(?:`[^`]+`[^`#]*)*)")
	// promisedOutput matches what the prose says that a command prints: a JSON member, or a whole sentence.
	promisedOutput = regexp.MustCompile("`(\"\\w+\":[^`]+|[A-Z][^`]+\\.)`")
	cardToApprove  = regexp.MustCompile(`(?s)\*\*(Refund [^*]+)\*\*.*[Pp]ress \*\*([^*]+)\*\*`)
)

// tutorialReader does what the tutorial says, with a fake Discord and free ports.
type tutorialReader struct {
	agentSide
	guild *discordtest.Server
	ports *strings.Replacer // from the page's addresses to those in use
	shop  string
}

func TestTheTutorialLeadsToAVerifiedRefund(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"python3", "curl"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	r := &tutorialReader{
		agentSide: agentSide{TB: t, folder: t.TempDir()},
		guild:     discordtest.Start(t, clockwork.NewRealClock()),
		shop:      freeAddress(t),
	}
	r.ports = strings.NewReplacer("127.0.0.1:9000", r.shop)
	r.guild.AddChannel(cardChannel)
	r.guild.SetUsers(discordtest.User{ID: reviewer})

	source, err := fs.ReadFile(checkout, tutorialPath)
	r.must(err)
	steps := tutorialStep.FindAllStringSubmatch(string(source), -1)
	if blocks := strings.Count(string(source), "```") / 2; len(steps) != blocks {
		t.Fatalf("found %d steps in %d code blocks", len(steps), blocks)
	}
	var printed strings.Builder
	for _, step := range steps {
		language, code, prose := step[1], r.ports.Replace(step[2]), step[3]
		if language == "sh" {
			printed.WriteString(r.run(code, prose))
		} else {
			r.save(code)
		}
	}
	r.wantText(printed.String(), `"state":"verified"`)
	if cards := r.guild.Messages(cardChannel); len(cards) != 2 {
		t.Errorf("the channel has %d messages, want a card for each of the two refunds", len(cards))
	}
}

func freeAddress(t *testing.T) string {
	address, err := storetest.ReserveAddress()
	if err != nil {
		t.Fatal(err)
	}
	return address.String()
}

// save puts a block in the file that its first line names. If the file exists, the block replaces everything from
// the block's first key on.
func (r *tutorialReader) save(block string) {
	heading, content, _ := strings.Cut(block, "\n")
	path := filepath.Join(r.folder, strings.TrimPrefix(heading, "# "))
	if old, err := os.ReadFile(path); err == nil {
		firstKey, _, _ := strings.Cut(content, "\n")
		kept, _, found := strings.Cut(string(old), "\n"+firstKey+"\n")
		if !found {
			r.Fatalf("%s has no line %q", path, firstKey)
		}
		content = kept + "\n" + content
	}
	_, port, _ := net.SplitHostPort(r.shop)
	content = strings.Replace(content, `("127.0.0.1", 9000)`, fmt.Sprintf(`("127.0.0.1", %s)`, port), 1)
	r.must(os.WriteFile(path, []byte(content), 0o600))
}

// run runs a command, and returns what it printed.
func (r *tutorialReader) run(command, prose string) string {
	switch strings.TrimSpace(command) {
	case "countersign init gate && cd gate":
		r.initialize()
	case "python3 shop.py":
		r.startShop()
	case "countersign serve":
		r.startGate()
	default:
		return r.runAndCheck(command, prose)
	}
	return ""
}

// runAndCheck presses the button that the prose names, if any, and checks the output that the prose promises.
func (r *tutorialReader) runAndCheck(command, prose string) string {
	running := r.startProgram("sh", "", "-c", command)
	if card := cardToApprove.FindStringSubmatch(prose); card != nil {
		title, button := card[1], card[2]
		r.must(r.guild.Press(reviewer, r.guild.WaitMessage(cardChannel, title), button).Err)
	}
	printed := running.exits(0)
	for _, promised := range promisedOutput.FindAllStringSubmatch(prose, -1) {
		r.wantText(printed, promised[1])
	}
	return printed
}

// initialize runs init, and does the steps that it prints.
func (r *tutorialReader) initialize() {
	r.start("", "init", "gate", "--discord").exits(0)
	r.folder = filepath.Join(r.folder, "gate")
	r.must(os.WriteFile(filepath.Join(r.folder, "private", "discord-bot-token"), []byte(discordtest.BotToken), 0o600))
	r.edit("countersign.yaml", `application_id: .*`, "application_id: "+discordtest.ApplicationID)
	r.edit("countersign.yaml", `guild_id: .*`, "guild_id: "+discordtest.GuildID+"\n  api_url: "+r.guild.APIURL())
	r.edit("countersign.yaml", `:8080`, ":0")
	r.edit("policy.yaml", `\{discord: .*`, "{discord: "+reviewer+"}")
	r.edit("policy.yaml", `channel: .*`, "channel: discord:"+cardChannel)
}

func (r *tutorialReader) edit(file, pattern, replacement string) {
	path := filepath.Join(r.folder, file)
	edited := regexp.MustCompile(pattern).ReplaceAllLiteralString(r.read(path), replacement)
	r.must(os.WriteFile(path, []byte(edited), 0o600))
}

func (r *tutorialReader) startShop() {
	shop := r.startProgram("python3", "", "shop.py")
	if _, err := shop.stdout.ReadString('\n'); err != nil {
		shop.exits(0)
	}
	r.Cleanup(func() { _ = shop.Wait() }) // the end of the test's context has killed it
}

func (r *tutorialReader) startGate() {
	gate := opsServe(r.agentSide)
	r.Cleanup(func() { _ = gate.Wait() }) // the end of the test's context has killed it
	r.guild.WaitReady()
	r.ports = strings.NewReplacer("127.0.0.1:9000", r.shop, "http://127.0.0.1:8080", gate.url)
}
