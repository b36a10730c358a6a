package card

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/bot/record"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// requestRows show the call as an auditor gets it. If the action has secrets, that masks its headers and body.
func requestRows(p store.Proposal) []Row {
	var intent policy.Intent
	if p.Plan.SignOff || p.Plan.Caller || json.Unmarshal(record.Of(p).Intent, &intent) != nil {
		return nil
	}
	switch call := intent.Call; {
	case call.Tool != nil:
		return jsonRows("Sent to the MCP tool "+Visible(call.Tool.Name), call.Tool.Arguments)
	case call.HTTP == nil:
		return jsonRows("Arguments sent in the signed webhook", intent.Args)
	default:
		return []Row{{Label: "Request, without its credential", Block: visibleBlock(requestText(*call.HTTP))}}
	}
}

func requestText(request policy.HTTP) string {
	lines := []string{request.Method + " " + request.Path}
	for _, name := range slices.Sorted(maps.Keys(request.Headers)) {
		lines = append(lines, name+": "+request.Headers[name])
	}
	if request.Body != "" {
		lines = append(lines, "", request.Body)
	}
	return strings.Join(lines, "\n")
}

// lastAnswered returns the index of the attempt that the proposal's result belongs to, or -1.
func lastAnswered(p store.Proposal) int {
	for i, attempt := range slices.Backward(p.Attempts) {
		if attempt.Outcome != "" {
			return i
		}
	}
	return -1
}

func replyRows(p store.Proposal) []Row {
	switch {
	case p.Plan.SignOff:
		return nil
	case p.Plan.Caller:
		return jsonRows("The agent's report (unverified)", p.Result)
	default:
		return jsonRows("Reply", p.Result)
	}
}

// jsonRows shows a value whole: a string as its text, and anything else as JSON.
func jsonRows(label string, value jsontext.Value) []Row {
	const maxIndented = 16 << 10 // indenting a large value that is deeply nested would multiply its size
	var text string
	if json.Unmarshal(value, &text) != nil {
		if len(value) <= maxIndented {
			value = value.Clone()
			_ = value.Indent(jsontext.WithIndent("  ")) // what is not JSON stays as it is
		}
		text = string(value)
	}
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	return []Row{{Label: label, Block: visibleBlock(text)}}
}
