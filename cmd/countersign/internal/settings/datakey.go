package settings

import (
	"errors"
	"fmt"

	"github.com/countersign-bot/countersign/store"
)

const (
	shortestDataKey = 32
	dataKeyHint     = "make one with: openssl rand -hex 32"
)

// DataKeys returns the keys of `data_key`, as they were when the settings were loaded.
func (s *Settings) DataKeys() []store.DataKey { return s.dataKeys }

// lacksDataKey reports whether nothing can be encrypted. An SQLite file makes its own key when it needs one.
func (s *Settings) lacksDataKey() bool { return store.IsURL(s.Database) && len(s.DataKey) == 0 }

func (s *Settings) loadDataKeys() {
	for _, key := range s.DataKey {
		key.require(func(secret string) error {
			if len(secret) < shortestDataKey {
				return fmt.Errorf("must have at least %d random characters; %s", shortestDataKey, dataKeyHint)
			}
			s.dataKeys = append(s.dataKeys, store.NewDataKey(secret))
			return nil
		})
	}
	if s.Retention > 0 && s.lacksDataKey() {
		s.At.Key("retention").Faultf("needs `data_key`, so that erased content cannot be guessed from its hashes; %s",
			dataKeyHint)
	}
}

// ExplainKeyFault adds the fix to an error that is caused by a missing data key.
func (s *Settings) ExplainKeyFault(err error) error {
	if !errors.Is(err, store.ErrNoKey) {
		return err
	}
	where := "add it to `data_key`"
	if !store.IsURL(s.Database) {
		where += ", or put it back at " + store.KeyFile(s.Database)
	}
	return fmt.Errorf("%w\n%s; if it is gone for good, see `countersign restore --help` on --lost-key", err, where)
}
