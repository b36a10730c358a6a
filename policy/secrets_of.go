package policy

import "slices"

// Secrets returns the action's secret arguments.
func (p *Policy) Secrets(action ActionName) Secrets {
	if a := p.actions[action]; a != nil {
		return slices.Clone(a.Secret)
	}
	return nil
}
