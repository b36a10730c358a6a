package policy

import "github.com/countersign-bot/countersign/policy/yamlfile"

// unknownHandling is an action's `on_unknown`: what follows when nobody knows whether a call took effect.
type unknownHandling string

const (
	alertOnUnknown  unknownHandling = "alert"
	recordOnUnknown unknownHandling = "record"
)

func (h *unknownHandling) DecodeYAML(at yamlfile.Place) {
	yamlfile.OneOf(at, h, "way to handle an unknown outcome", alertOnUnknown, recordOnUnknown)
}

func (a *action) checkOnUnknown() {
	at := a.At.Key("on_unknown")
	switch {
	case a.OnUnknown != recordOnUnknown:
	case !a.Execute.caller:
		at.Faultf("`record` needs `execute: caller`; when Countersign makes the call, a person must settle it")
	case a.Tier == Commit:
		at.Faultf("`record` does not go with the tier commit, where a person must settle an unknown outcome")
	}
}
