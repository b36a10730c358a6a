// Package doctor checks a whole set-up, and gives the fix for each fault. It causes no effect.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/platform"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/server"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// check is one part of the examination. It returns soon after its context ends.
type check func(context.Context) []bot.Finding

// Examine checks the settings at the path, and all that they name. What has not answered when ctx ends is a fault.
func Examine(ctx context.Context, path string) Report {
	loaded, err := settings.Load(path)
	if err != nil {
		const ifMissing = "run `countersign init`, or name the file with --config"
		return newReport(fileFaults(path, err, "docs/reference/settings.md", ifMissing))
	}
	findings := []bot.Finding{{Subject: "settings", Seen: path}}

	rules, err := loaded.LoadPolicy()
	if err != nil {
		const ifMissing = "set `policy` to the file's path, relative to the settings"
		findings = append(findings, fileFaults(loaded.Policy, err, "docs/reference/policy.md", ifMissing)...)
	} else {
		findings = append(findings, bot.Finding{Subject: "policy", Seen: loaded.Policy})
		findings = append(findings, agents(loaded, rules)...)
	}

	checks := []check{func(ctx context.Context) []bot.Finding { return stored(ctx, loaded, rules) }}
	config := server.Config{Settings: loaded, Clock: clockwork.NewRealClock(), Log: slog.New(slog.DiscardHandler)}
	if issuer := config.Issuer(); issuer != nil {
		checks = append(checks, func(ctx context.Context) []bot.Finding { return signIn(ctx, issuer, rules) })
	}
	platforms := platform.Configured(loaded)
	slices.SortFunc(platforms, func(a, b platform.Platform) int { return cmp.Compare(a.Name, b.Name) })
	for _, p := range platforms {
		connection := p.New(loaded, platform.Options{Clock: config.Clock, Log: config.Log})
		chat := chat{platform: p, settings: loaded, examiner: connection.Adapter}
		if rules != nil { // without a policy, the tokens can still be checked
			chat.inventory = rules.Inventory(p.Name)
		}
		checks = append(checks, chat.examine)
	}
	for _, name := range slices.Sorted(maps.Keys(loaded.Executors)) {
		checks = append(checks, func(ctx context.Context) []bot.Finding {
			return []bot.Finding{executor(ctx, name, loaded.Executors[name])}
		})
	}
	return newReport(append(findings, runConcurrently(ctx, checks)...))
}

// stored runs the checks that open the database, one after the other. The rules are nil if the policy did not load.
func stored(ctx context.Context, loaded *settings.Settings, rules *policy.Policy) []bot.Finding {
	findings := []bot.Finding{database(ctx, loaded)}
	if rules == nil {
		return findings
	}
	keys := storedPasskeys(ctx, loaded)
	ways := waysIn{settings: loaded, rules: rules, keys: keys}
	return slices.Concat(findings, ways.examine(), signing(loaded, rules, keys))
}

// runConcurrently returns the findings in the order of the checks.
func runConcurrently(ctx context.Context, checks []check) []bot.Finding {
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
			finding.Fix = "give it a token under `agents` in the settings (openssl rand -hex 24), " +
				"or take it out of the policy"
		} else if !slices.Contains(listed, name) {
			finding.Seen = "has a token and is not in the policy, so all that it proposes is denied"
			finding.Fix = "list it with its actions under `agents` in the policy, or take it out of the settings"
		}
		findings = append(findings, finding)
	}
	return findings
}

func cause(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "no answer in time"
	}
	return err.Error()
}
