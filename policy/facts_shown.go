package policy

import (
	"slices"
	"strings"
)

// FactView is how the card shows one fact. The zero value shows all of it, field by field.
type FactView struct {
	Format FactFormat `json:"format,omitzero"`
	// Partial means that only the paths in Show lead on the card. The rest was read for the rules.
	Partial bool   `json:"partial,omitzero"`
	Show    []Path `json:"show,omitempty"`
}

// Leads reports whether the value at a path inside the fact belongs among the first things that a reviewer sees.
func (v FactView) Leads(path Path) bool {
	return !v.Partial || slices.ContainsFunc(v.Show, func(shown Path) bool {
		shared := min(len(shown), len(path))
		return slices.Equal(shown[:shared], path[:shared])
	})
}

// factViews leaves out the facts that have the zero view.
func (a *action) factViews() map[string]FactView {
	var views map[string]FactView
	for name, f := range a.Facts {
		view := FactView{Format: f.As, Partial: f.At.Key("show").Exists()}
		if view.Format == "" && !view.Partial {
			continue
		}
		for _, shown := range f.Show {
			view.Show = append(view.Show, strings.Split(shown, "."))
		}
		if views == nil {
			views = map[string]FactView{}
		}
		views[name] = view
	}
	return views
}
