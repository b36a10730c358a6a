package policy

// inheritDefaults reads each action again, with the keys that it leaves out taken from `defaults`. Nothing
// after it can tell where a key was written, so moving one changes no policy_version.
func (doc *document) inheritDefaults() {
	if doc.Defaults == nil {
		return
	}
	for _, a := range doc.Actions {
		a.At.WithDefaults(doc.Defaults.At).Decode(a)
	}
}
