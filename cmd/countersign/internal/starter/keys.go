package starter

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Key returns the key in `people` of the user at that index. The console shows it, so there it is taken from the
// person's address, if every address gives a key of its own.
func (p plan) Key(i int) string {
	if keys, ok := p.keysFromAddresses(); ok {
		return keys[i]
	}
	if p.Solo() && !p.Web() {
		return "me"
	}
	return fmt.Sprintf("person%d", i+1)
}

func (p plan) keysFromAddresses() (keys []string, ok bool) {
	if !p.Web() {
		return nil, false
	}
	plainKey := regexp.MustCompile(`^[a-z][a-z0-9_-]{0,31}$`)
	reserved := []string{p.Group(), "null", "true", "false"}
	for _, address := range p.Users {
		mailbox, _, _ := strings.Cut(strings.ToLower(address), "@")
		key := strings.NewReplacer(".", "-", "+", "-", "'", "").Replace(mailbox)
		if !plainKey.MatchString(key) || slices.Contains(reserved, key) || slices.Contains(keys, key) {
			return nil, false
		}
		keys = append(keys, key)
	}
	return keys, true
}
