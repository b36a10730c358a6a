package starter

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
)

// RefusePlaceholders returns an error that names each key whose value is still what [Create] made up. The executor's
// URL may stay, so that a first card needs no service: its host cannot exist, and so approved actions wait.
func RefusePlaceholders(loaded *settings.Settings) error {
	rules, err := loaded.LoadPolicy()
	if err != nil {
		return err
	}
	values := settingsToFill(loaded)
	for _, platform := range []policy.Platform{policy.Slack, policy.Discord} {
		inventory := rules.Inventory(platform)
		for _, reference := range slices.Concat(inventory.Channels, inventory.People) {
			values[reference.Key] = reference.ID
		}
	}
	maps.DeleteFunc(values, func(_, value string) bool { return !IsPlaceholder(value) })
	if len(values) == 0 {
		return nil
	}
	return fmt.Errorf("these are still placeholders (%s) from `countersign init`:\n%s\nfill them in; `countersign doctor` says how",
		placeholderWord, strings.Join(slices.Sorted(maps.Keys(values)), "\n"))
}

// settingsToFill returns, by key, the chat settings for which [Create] may have written a placeholder.
func settingsToFill(loaded *settings.Settings) map[string]string {
	values := map[string]string{}
	if slack := loaded.Slack; slack != nil {
		values["slack.bot_token"], values["slack.app_token"] = contentOf(slack.BotToken), contentOf(slack.AppToken)
	}
	if discord := loaded.Discord; discord != nil {
		values["discord.bot_token"] = contentOf(discord.BotToken)
		values["discord.application_id"], values["discord.guild_id"] = string(discord.ApplicationID), string(discord.GuildID)
	}
	return values
}

func contentOf(credential *settings.Credential) string {
	if credential == nil {
		return ""
	}
	value, _ := credential.Read() // loading the settings has shown that it can be read
	return value
}
