// Package starter writes a first set-up: settings, a policy and fresh tokens.
package starter

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"embed"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"text/template"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/placeholder"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/platform"
)

//go:embed templates
var templateFiles embed.FS

// templates are parsed on first use, or every run of the hook would pay for them.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").
		Delims("<%", "%>"). // the policy has templates of its own
		Funcs(template.FuncMap{"mark": mark, "shellWord": shellWord}).
		ParseFS(templateFiles, "templates/*"))
})

// Create writes the whole set-up or none of it, and then prints the next steps to out.
func Create(options Options, out io.Writer) error {
	chat, ok := platform.Named(options.Platform)
	if !ok && !options.Web() {
		return fmt.Errorf("%q is not a chat platform", options.Platform)
	}
	if err := options.check(chat); err != nil {
		return err
	}
	plan := plan{options.withPlaceholders(chat), chat}
	var settings, rules, steps bytes.Buffer
	err := errors.Join(
		templates().ExecuteTemplate(&settings, "countersign.yaml.tmpl", plan),
		templates().ExecuteTemplate(&rules, "policy.yaml.tmpl", plan),
		templates().ExecuteTemplate(&steps, "steps.txt.tmpl", plan),
	)
	if err != nil {
		return err
	}
	entries := append([]entry{
		{"countersign.yaml", 0o644, settings.String()},
		{"policy.yaml", 0o644, rules.String()},
	}, plan.privateFolder()...)
	if err := writeAll(options.Folder, entries); err != nil {
		return err
	}
	_, err = steps.WriteTo(out)
	return err
}

// plan is what the templates read.
type plan struct {
	Options
	Chat platform.Platform // zero for a set-up without chat
}

// Solo reports whether one person must be able to decide everything.
func (p plan) Solo() bool { return len(p.Users) == 1 }

// Agent names the one agent, or starts the name of each developer's.
func (p plan) Agent() string { return cmp.Or(string(p.CodingAgent), "helpdesk-agent") }

// Group names the one group.
func (p plan) Group() string {
	if p.CodingAgent != "" {
		return "developers"
	}
	return "helpdesk"
}

// CredentialFile names the file under private/ that holds one of the platform's credentials.
func (p plan) CredentialFile(credential platform.Credential) string {
	return string(p.Platform) + "-" + strings.ReplaceAll(credential.Key, "_", "-")
}

// privateFolder holds the secrets, and later the database. It has its own .gitignore, so that the project's
// need not change.
func (p plan) privateFolder() []entry {
	entries := []entry{
		{name: "private", mode: folderMode},
		{"private/.gitignore", 0o600, "# Secrets and the database stay out of git.\n*\n"},
		secret("data-key", hex.EncodeToString(randomKey())),
	}
	for _, agent := range p.Agents() {
		entries = append(entries, secret(agent.Name+"-token", hex.EncodeToString(randomKey())))
	}
	if p.CodingAgent == "" {
		entries = append(entries, secret("worker-secret", "whsec_"+base64.StdEncoding.EncodeToString(randomKey())))
	}
	for _, credential := range p.Chat.Credentials {
		entries = append(entries, secret(p.CredentialFile(credential), placeholder.Word))
	}
	return entries
}

func secret(name, value string) entry { return entry{"private/" + name, 0o600, value + "\n"} }

func randomKey() []byte {
	key := make([]byte, 32)
	rand.Read(key)
	return key
}
