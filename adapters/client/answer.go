package client

import "encoding/json"

// Answer returns what the reviewer answered, for an action with `answer`. There is none until it is executed.
func (p Proposal) Answer() (answer string, ok bool) {
	var result struct {
		Answer string `json:"answer"`
	}
	if !p.Ran() || json.Unmarshal(p.Result, &result) != nil {
		return "", false
	}
	return result.Answer, result.Answer != ""
}
