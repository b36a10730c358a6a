package policy

// inheritDefaults reads each action again, with the keys that it leaves out taken from `defaults`. Later
// steps cannot tell where a key was written, so moving one to `defaults` does not change the policy_version.
func (doc *document) inheritDefaults() {
	if doc.Defaults == nil {
		return
	}
	for _, a := range doc.Actions {
		a.At.WithDefaults(doc.Defaults.At).Decode(a)
	}
}
