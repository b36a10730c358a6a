// Package doctor checks a whole set-up, and gives the fix for each fault. It causes no effect.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/server"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/policy/yamlfile"
	"github.com/countersign-bot/countersign/store"
)

// check is one part of the examination. It returns soon after its context ends.
type check func(context.Context) []bot.Finding

// Examine checks the settings at the path, and all that they name. What has not answered when ctx ends is a fault.
func Examine(ctx context.Context, path string) Report {
	loaded, err := settings.Load(path)
	if err != nil {
		return newReport(fileFaults(path, err, "docs/reference/settings.md", "run `countersign init`, or name the file with --config"))
	}
	findings := []bot.Finding{{Subject: "settings", Seen: path}}

	rules, err := loaded.LoadPolicy()
	if err != nil {
		findings = append(findings, fileFaults(loaded.Policy, err, "docs/reference/policy.md", "set `policy` to the file's path, relative to the settings")...)
	} else {
		findings = append(findings, bot.Finding{Subject: "policy", Seen: loaded.Policy})
		findings = append(findings, agents(loaded, rules)...)
	}

	checks := []check{func(ctx context.Context) []bot.Finding { return []bot.Finding{database(ctx, loaded)} }}
	config := server.Config{Settings: loaded, Clock: clockwork.NewRealClock(), Log: slog.New(slog.DiscardHandler)}
	if issuer := config.Issuer(); issuer != nil {
		checks = append(checks, func(ctx context.Context) []bot.Finding { return signIn(ctx, issuer, rules) })
	}
	examiners := server.Examiners(config)
	for _, platform := range slices.Sorted(maps.Keys(examiners)) {
		chat := chat{platform: platform, settings: loaded, examiner: examiners[platform]}
		if rules != nil { // the tokens are worth checking even so
			chat.inventory = rules.Inventory(platform)
		}
		checks = append(checks, chat.examine)
	}
	for _, name := range slices.Sorted(maps.Keys(loaded.Executors)) {
		checks = append(checks, func(ctx context.Context) []bot.Finding {
			return []bot.Finding{executor(ctx, name, loaded.Executors[name])}
		})
	}
	return newReport(append(findings, sideBySide(ctx, checks)...))
}

// sideBySide returns the findings in the order of the checks.
func sideBySide(ctx context.Context, checks []check) []bot.Finding {
	findings := make([][]bot.Finding, len(checks))
	var running sync.WaitGroup
	for i, check := range checks {
		running.Go(func() { findings[i] = check(ctx) })
	}
	running.Wait()
	return slices.Concat(findings...)
}

func fileFaults(path string, err error, manual, ifMissing string) []bot.Finding {
	if errors.Is(err, fs.ErrNotExist) {
		return []bot.Finding{{Subject: path, Seen: "there is no such file", Fix: ifMissing}}
	}
	inFile, ok := errors.AsType[*yamlfile.Error](err)
	if !ok {
		return []bot.Finding{{Subject: path, Seen: err.Error(), Fix: "make it a YAML file that this user can read"}}
	}
	var findings []bot.Finding
	for _, fault := range inFile.Faults {
		if fault.Key != "" {
			fault.Message = fault.Key + ": " + fault.Message
		}
		findings = append(findings, bot.Finding{
			Subject: fmt.Sprintf("%s:%d", fault.File, fault.Line), Seen: fault.Message,
			Fix: "correct it (see " + manual + "); what depends on this file is checked once it loads",
		})
	}
	return findings
}

func agents(loaded *settings.Settings, rules *policy.Policy) []bot.Finding {
	listed := rules.AgentNames()
	names := slices.AppendSeq(slices.Clone(listed), maps.Keys(loaded.Agents))
	slices.Sort(names)

	var findings []bot.Finding
	for _, name := range slices.Compact(names) {
		finding := bot.Finding{Subject: "agents." + string(name), Seen: "has a token, and is in the policy"}
		if loaded.Agents[name] == nil {
			finding.Seen = "is in the policy and has no token, so it cannot propose"
			finding.Fix = "give it a token under `agents` in the settings (openssl rand -hex 24), or take it out of the policy"
		} else if !slices.Contains(listed, name) {
			finding.Seen = "has a token and is not in the policy, so all that it proposes is denied"
			finding.Fix = "list it with its actions under `agents` in the policy, or take it out of the settings"
		}
		findings = append(findings, finding)
	}
	return findings
}

func database(ctx context.Context, loaded *settings.Settings) bot.Finding {
	address := loaded.Database
	kind, fix := "SQLite", "set `database` to Countersign's own file, in a folder that exists, and let this user write to both"
	if store.IsURL(address) {
		kind, fix = "PostgreSQL", "check that the server is up, and that the URL in `database` names the primary and a user who may create tables"
	}
	finding := bot.Finding{Subject: "database"}
	schema, err := store.Examine(ctx, address)
	taken, isTaken := errors.AsType[*store.NameTakenError](err)
	switch {
	case isTaken:
		finding.Seen = kind + ": " + taken.Problem()
		finding.Fix = taken.Fix
	case errors.Is(err, store.ErrClockSkew):
		finding.Seen = kind + ": " + err.Error()
		finding.Fix = "synchronise both clocks, such as with NTP; until then a server on this machine decides nothing"
	case errors.Is(err, store.ErrNoRights):
		finding.Seen = kind + ": " + err.Error()
		finding.Fix = "grant it SELECT, INSERT, UPDATE and DELETE on all of them"
	case errors.Is(err, store.ErrFewConnections):
		finding.Seen = kind + ": " + err.Error()
		finding.Fix = "raise it with ALTER ROLE … CONNECTION LIMIT, or connect through a pooler"
	case errors.Is(err, store.ErrNoTransactions):
		finding.Seen = kind + ": " + cause(err)
		finding.Fix = "connect directly, or through a pooler in transaction or session mode (PgBouncer's pool_mode)"
	case err != nil:
		finding.Seen, finding.Fix = kind+": "+cause(err), fix
	case schema.Version > schema.Newest:
		finding.Seen = fmt.Sprintf("%s, with schema version %d, and this program knows up to %d", kind, schema.Version, schema.Newest)
		finding.Fix = "run a newer Countersign"
	case schema.Version == 0:
		finding.Seen = kind + ", which the first start will set up"
	case schema.Version < schema.Newest:
		finding.Seen = kind + ", which the next start will migrate"
	default:
		finding.Seen = kind + ", up to date"
		switch copied, err := isCopy(ctx, loaded); {
		case errors.Is(err, store.ErrNoKey):
			finding.Seen, finding.Fix, _ = strings.Cut(loaded.ExplainKeyFault(err).Error(), "\n")
		case err != nil:
			finding.Seen, finding.Fix = kind+": "+cause(err), fix
		case copied:
			finding.Seen, finding.Fix = kind+", a copy from a backup", "run `countersign restore` before you start a server"
		}
	}
	return finding
}

// isCopy also tries the data keys, by opening the database.
func isCopy(ctx context.Context, loaded *settings.Settings) (bool, error) {
	archive, err := store.OpenArchive(ctx, loaded.Database, loaded.DataKeys()...)
	if err != nil {
		return false, err
	}
	copied, err := archive.IsCopy(ctx)
	return copied, errors.Join(err, archive.Close())
}
func cause(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "no answer in time"
	}
	return err.Error()
}
