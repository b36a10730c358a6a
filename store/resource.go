package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"gorm.io/gorm"

	"github.com/countersign-bot/countersign/policy"
)

// Resource sums up the proposals on one resource, under every spelling of its name. The store keeps it in
// step with them by the [Rules], so that no check has to search for them.
type Resource struct {
	// LastRun is the latest call that may have changed it, and RunBefore the one that did before.
	LastRun   Run `json:"last_run,omitzero"`
	RunBefore Run `json:"run_before,omitzero"`
	// InDoubt holds, by the key of their action's entry, the calls of which nobody knows whether they landed.
	InDoubt map[policy.ActionName]Doubts `json:"in_doubt,omitempty"`
	// LockedBy is the proposal that holds the resource's lock. Locks counts the times that it has been taken.
	LockedBy policy.ID `json:"locked_by,omitzero"`
	Locks    int       `json:"locks,omitzero"`
	// Queue lists the ordered calls that may still be sent, in the order of their approval.
	Queue []QueuedCall `json:"queue,omitempty"`
}

// Run is a call that has left.
type Run struct {
	ID policy.ID `json:"id"`
	At time.Time `json:"at"`
}

// Doubts counts unknown outcomes, and names the latest few. An agent can leave any number of claims unreported.
type Doubts struct {
	Count  int         `json:"count"`
	Latest []policy.ID `json:"latest"`
}

// QueuedCall is a place in a resource's queue.
type QueuedCall struct {
	ID       policy.ID         `json:"id"`
	JoinedAt time.Time         `json:"joined_at"`
	Action   policy.ActionName `json:"action"`
	// Stuck is set while the call waits because a pause holds it, or its last attempt did not get through.
	Stuck    bool `json:"stuck,omitzero"`
	InFlight bool `json:"in_flight,omitzero"`
	// OvertakenBy is a call that was approved later, and has run first.
	OvertakenBy policy.ID `json:"overtaken_by,omitzero"`
}

// Place returns the proposal's index in the queue, or -1.
func (r Resource) Place(id policy.ID) int {
	return slices.IndexFunc(r.Queue, func(call QueuedCall) bool { return call.ID == id })
}

// ResourceKey is what a resource is stored under.
type ResourceKey string

func (k *keyring) resourceKey(name string) ResourceKey {
	return ResourceKey(k.blind(string(plainResourceKey(name))))
}

func plainResourceKey(name string) ResourceKey {
	return ResourceKey(shortHash(policy.DigestOf([]byte(policy.Fold(name)))))
}

type resourceRow struct {
	ID     ResourceKey
	Record string
}

func (resourceRow) TableName() string { return "resources" }

func (row resourceRow) resource() (r Resource, err error) {
	if row.Record == "" {
		return r, nil
	}
	if err := json.Unmarshal([]byte(row.Record), &r); err != nil {
		return r, fmt.Errorf("the record of a resource %w: %w", ErrDamaged, err)
	}
	return r, nil
}

func resourceRows(resources map[ResourceKey]*Resource) ([]resourceRow, error) {
	rows := make([]resourceRow, 0, len(resources))
	for key, resource := range resources {
		record, err := json.Marshal(resource)
		if err != nil {
			return nil, err
		}
		rows = append(rows, resourceRow{key, string(record)})
	}
	return rows, nil
}

func readResource(db *gorm.DB, key ResourceKey) (Resource, error) {
	var row resourceRow
	if err := db.Where("id = ?", key).Find(&row).Error; err != nil {
		return Resource{}, unavailable(err)
	}
	return row.resource()
}

// Resource returns what is known of the resource with that name.
func (s *Store) Resource(ctx context.Context, name string) (Resource, error) {
	return readResource(s.read(ctx), s.keys().resourceKey(name))
}

// Resource returns what is known of the resource with that name. Its slices must not be changed.
func (v *View) Resource(name string) (Resource, error) {
	key := v.keys.resourceKey(name)
	if changed := v.changedResources[key]; changed != nil {
		return *changed, nil
	}
	if err := v.load(Needs{Resources: []string{name}}); err != nil {
		return Resource{}, err
	}
	return v.resources[key].resource()
}

// Unsettled returns a proposal of the action on the resource whose outcome is unknown, or "".
func (v *View) Unsettled(action policy.ActionName, name string) (policy.ID, error) {
	resource, err := v.Resource(name)
	doubts := resource.InDoubt[action]
	switch {
	case doubts.Count == 0:
		return "", err
	case len(doubts.Latest) == 0:
		return "one of several", nil
	default:
		return doubts.Latest[len(doubts.Latest)-1], nil
	}
}
