package starter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/placeholder"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/platform"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
)

// RefusePlaceholders returns an error that names each key whose value is still a placeholder. It allows one for the
// executor's URL, so that a first card needs no service: that host cannot exist, and so approved actions wait.
func RefusePlaceholders(loaded *settings.Settings) error {
	rules, err := loaded.LoadPolicy()
	if err != nil {
		return err
	}
	var keys []string
	for _, chat := range platform.Configured(loaded) {
		for _, setting := range chat.Unfilled(loaded) {
			keys = append(keys, setting.Key)
		}
	}
	for _, chat := range platform.All {
		inventory := rules.Inventory(chat.Name)
		for _, reference := range slices.Concat(inventory.Channels, inventory.People) {
			if placeholder.Is(reference.ID) {
				keys = append(keys, reference.Key)
			}
		}
	}
	if len(keys) == 0 {
		return nil
	}
	slices.Sort(keys)
	return fmt.Errorf("these are still placeholders (%s) from `countersign init`:\n%s\n"+
		"fill them in; `countersign doctor` says how", placeholder.Word, strings.Join(slices.Compact(keys), "\n"))
}
