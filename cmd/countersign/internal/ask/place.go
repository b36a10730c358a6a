package ask

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The arguments that carry a [Place].
const (
	projectArgument = "project"
	homeArgument    = "home"
)

// Place is where a caller works. Each path is absolute with its links resolved, or empty if it is not known.
//
// [Claim] sends it as the arguments project and home, but only to an action whose schema declares both. Under any
// other schema those names are ordinary arguments, which a tool may have for its own purposes.
type Place struct {
	Project string
	Home    string
}

// HomeFolder returns the user's home folder with its links resolved, or "" if there is none.
func HomeFolder() string {
	home, err := os.UserHomeDir()
	if err != nil || !filepath.IsAbs(home) {
		return ""
	}
	resolved, _ := filepath.EvalSymlinks(home) // a container's may not exist
	return cmp.Or(resolved, filepath.Clean(home))
}

// placeArguments holds the paths that an action takes, by argument. It is empty if the action takes none.
type placeArguments map[string]string

// argumentsFor returns what an action with this schema is told of the place.
func (p Place) argumentsFor(schema jsontext.Value) (placeArguments, error) {
	var declared struct {
		Properties map[string]jsontext.Value `json:"properties"`
		Required   []string                  `json:"required"`
	}
	_ = json.Unmarshal(schema, &declared) // an action that is not on offer has no schema
	if declared.Properties[projectArgument] == nil || declared.Properties[homeArgument] == nil {
		return nil, nil
	}
	place := placeArguments{projectArgument: p.Project, homeArgument: p.Home}
	for _, name := range declared.Required {
		if path, isPlace := place[name]; isPlace && path == "" {
			return nil, fmt.Errorf("the action's schema requires %s, but the %[1]s folder is not known here", name)
		}
	}
	return place, nil
}

// addTo returns the arguments with the paths that are known. It refuses arguments that set either name themselves.
func (place placeArguments) addTo(args jsontext.Value) (jsontext.Value, error) {
	if len(place) == 0 {
		return args, nil
	}
	members, err := membersOf(args)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(place)) {
		if members[name] != nil {
			return nil, fmt.Errorf("the input has a %s of its own, "+
				"but for this action Countersign fills that in; leave it out", name)
		}
		if place[name] == "" {
			continue
		}
		if members[name], err = json.Marshal(place[name]); err != nil {
			return nil, fmt.Errorf("the path of the %s folder must be valid UTF-8", name)
		}
	}
	return json.Marshal(members, json.Deterministic(true))
}

// removeFrom returns the approved arguments without the place. It refuses an edit that changed the place,
// since the policy then judged the call for somewhere that it will not run.
func (place placeArguments) removeFrom(approved jsontext.Value) (jsontext.Value, error) {
	if len(place) == 0 {
		return approved, nil
	}
	members, err := membersOf(approved)
	if err != nil {
		return nil, err
	}
	for name, path := range place {
		var judged string
		if path != "" && (json.Unmarshal(members[name], &judged) != nil || judged != path) {
			return nil, fmt.Errorf("it was approved for another %s folder, and an edit cannot change that", name)
		}
		delete(members, name)
	}
	return json.Marshal(members, json.Deterministic(true))
}

func membersOf(args jsontext.Value) (members map[string]jsontext.Value, err error) {
	if json.Unmarshal(args, &members) != nil || members == nil {
		return nil, errors.New("the arguments must be a JSON object")
	}
	return members, nil
}
