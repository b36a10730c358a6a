package platform_test

import (
	"io"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/platform"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/starter"
	"github.com/countersign-bot/countersign/policy"
)

func TestEachChatSectionOfTheSettingsHasAnEntry(t *testing.T) {
	var full settings.Settings
	for _, value := range reflect.ValueOf(&full).Elem().Fields() {
		if value.Kind() == reflect.Pointer && value.CanSet() {
			value.Set(reflect.New(value.Type().Elem()))
		}
	}
	var entries []policy.Platform
	for _, p := range platform.All {
		entries = append(entries, p.Name)
	}
	if sections := full.Platforms(); !slices.Equal(sections, entries) {
		t.Errorf("the settings have sections for %v, and the table has entries for %v", sections, entries)
	}
}

func TestEachEntryFindsThePlaceholdersThatInitWrites(t *testing.T) {
	for _, p := range platform.All {
		t.Run(string(p.Name), func(t *testing.T) {
			folder := t.TempDir()
			if err := starter.Create(starter.Options{Folder: folder, Platform: p.Name}, io.Discard); err != nil {
				t.Fatal(err)
			}
			loaded, err := settings.Load(filepath.Join(folder, "countersign.yaml"))
			if err != nil {
				t.Fatal(err)
			}
			if _, err := loaded.LoadPolicy(); err != nil {
				t.Error(err)
			}
			if configured := platform.Configured(loaded); len(configured) != 1 || configured[0].Name != p.Name {
				t.Errorf("the settings have sections for %v", loaded.Platforms())
			}
			if got, want := p.Unfilled(loaded), len(p.Credentials)+len(p.IDs); len(got) != want {
				t.Errorf("found the placeholders %v, want %d", got, want)
			}
		})
	}
}
