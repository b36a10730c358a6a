package mcp

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/policy"
)

const (
	repeatAdvice = "Repeat this call with the same arguments to get the outcome; that does not run it twice. " +
		"Do not do it another way."
	waitInterrupted = "It is proposed, but the wait was interrupted, so it may or may not have run yet. " + repeatAdvice
)

func text(s string) []sdk.Content { return []sdk.Content{&sdk.TextContent{Text: s}} }

func failure(message string) *sdk.CallToolResult {
	return &sdk.CallToolResult{IsError: true, Content: text(message)}
}

func unreadable(err error) *sdk.CallToolResult {
	return failure("Not run: the arguments cannot be read: " + err.Error() + ". Correct them, and call again.")
}

func notProposed(err error, args []byte, inSession bool) *sdk.CallToolResult {
	if err := policy.CheckJSON(args); err != nil {
		return unreadable(err)
	}
	refusal, ok := errors.AsType[*client.Error](err)
	switch {
	case !ok || refusal.Status >= http.StatusInternalServerError:
		return failure("Countersign could not answer, so it is not known whether this was proposed: " +
			err.Error() + ". " + repeatAdvice + " If this goes on, tell the user.")
	case refusal.Status == http.StatusTooManyRequests:
		pause := max(refusal.RetryAfter, time.Second)
		return failure(fmt.Sprintf("This call was not accepted. %s Repeat it in %s.", refusal.Detail, pause))
	case refusal.Status == http.StatusUnauthorized && strings.Contains(refusal.Detail, "tell the user"):
		return failure("Not run: " + refusal.Detail)
	case inSession && (refusal.Field == "on_behalf_of" || strings.HasPrefix(refusal.Field, "subject.")):
		return failure("Not run: " + refusal.Detail + " Changing the arguments will not help. Stop, and tell the user.")
	case refusal.Field == "on_behalf_of":
		return failure("Not run: " + refusal.Detail + " Changing the arguments will not help. " +
			"Stop, and tell the user to name that person in this MCP server's settings.")
	case refusal.Status == http.StatusUnprocessableEntity || refusal.Status == http.StatusRequestEntityTooLarge:
		return failure("Not run: " + refusal.Detail + " Correct the arguments, and call again.")
	default:
		return failure("Not run: " + refusal.Error() + ". " +
			"Stop, and tell the user that Countersign refuses this client.")
	}
}

// unfinished does not use the API's message, which tells its reader never to propose again.
func unfinished(p client.Proposal) *sdk.CallToolResult {
	var status string
	switch p.State {
	case client.Pending:
		status = fmt.Sprintf("Pending, not run: it has %d of %d approvals, and expires at %s.",
			p.Approvals.Have, p.Approvals.Need, p.ExpiresAt.UTC().Format(time.RFC3339))
		if p.DeliveryError != "" {
			status += " Its card could not be delivered yet; tell the user."
		}
	case client.Approved:
		status = "Pending, not run: it is approved, and waits to be sent."
	case client.Executing:
		status = "It is running now, and the outcome is not known yet."
	case client.Executed:
		status = "It has run, and its effect is being verified."
	default:
		status = "It may have run, and that is being checked."
	}
	return failure(status + " " + repeatAdvice + " It is proposal " + p.ID + ".")
}

func finished(p client.Proposal, ranBefore bool) *sdk.CallToolResult {
	result, fromTool := toolResult(p.Result)
	if !fromTool && len(p.Result) > 0 {
		result.Content = text("result: " + string(p.Result))
	}
	// A successor's arguments may be a reviewer's. The message says whose, and what changed.
	switch {
	case p.Supersedes != "":
		result.Content = append(text(p.Message+"\nargs: "+string(p.Args)), result.Content...)
	case !fromTool || !p.Ran() || len(result.Content) == 0:
		result.Content = append(text(p.Message), result.Content...)
	}
	if ranBefore { // the target may have changed since
		note := fmt.Sprintf("This is the outcome of your earlier, identical call: proposal %s, last sent at %s. "+
			"Nothing ran just now. Call again only if you want it done a second time.", p.ID, lastSent(p))
		result.Content = append(result.Content, text(note)...)
	}
	result.IsError = !p.Ran()
	return result
}

func lastSent(p client.Proposal) string {
	return p.Attempts[len(p.Attempts)-1].At.UTC().Format(time.RFC3339)
}

// keptResult is what an [Upstream] keeps of a tool's result.
type keptResult struct {
	Content    []jsontext.Value `json:"content"`
	Structured jsontext.Value   `json:"structuredContent,omitzero"`
	IsError    bool             `json:"isError,omitzero"`
}

// toolResult reads a proposal's result as that of a tool, if it is exactly one.
func toolResult(body []byte) (_ *sdk.CallToolResult, ok bool) {
	var kept keptResult
	if json.Unmarshal(body, &kept, json.RejectUnknownMembers(true)) != nil || kept.Content == nil {
		return &sdk.CallToolResult{}, false
	}
	var result sdk.CallToolResult
	if result.UnmarshalJSON(body) != nil {
		return &sdk.CallToolResult{}, false
	}
	result.StructuredContent = nil
	if kept.Structured.Kind() == '{' { // older clients refuse any other kind
		result.StructuredContent = kept.Structured
	}
	return &result, true
}
