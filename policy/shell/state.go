package shell

import (
	"maps"
	"slices"
)

// maxDirs is how many possible working folders are told apart.
const maxDirs = 4

// state is what is known of the shell at one point. It is passed by value, and its parts are never changed in place.
type state struct {
	// dirs are the folders that the shell may be in, as after a `cd` that may have failed. Nil means any.
	dirs      []string
	variables map[string]word
	// input is the words on standard input, or nil if they are not known.
	input []word
	// exited is set where the shell cannot get to.
	exited bool
}

func (s state) with(name string, value word) state {
	variables := map[string]word{}
	maps.Copy(variables, s.variables)
	variables[name] = value
	s.variables = variables
	return s
}

// or returns what holds whichever of the two ways the shell came.
func (s state) or(other state) state {
	switch {
	case other.exited:
		return s
	case s.exited:
		return other
	}
	dirs := slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.dirs, other.dirs))))
	if s.dirs == nil || other.dirs == nil || len(dirs) > maxDirs {
		dirs = nil
	}
	s.dirs = dirs
	if maps.Equal(s.variables, other.variables) {
		return s
	}
	merged := map[string]word{}
	for _, variables := range []map[string]word{s.variables, other.variables} {
		for name, value := range variables {
			if s.variables[name] != other.variables[name] {
				value = unresolved()
			}
			merged[name] = value
		}
	}
	s.variables = merged
	return s
}

func (s state) equal(other state) bool {
	return slices.Equal(s.dirs, other.dirs) && maps.Equal(s.variables, other.variables)
}

// outcome is the state after a statement, by its exit status.
type outcome struct {
	succeeded, failed state
	// output is the words that it prints, or nil if they are not known.
	output []word
}

// leaving is the outcome of a statement whose exit status makes no difference to the state.
func leaving(s state) outcome { return outcome{succeeded: s, failed: s} }

func (o outcome) either() state { return o.succeeded.or(o.failed) }
