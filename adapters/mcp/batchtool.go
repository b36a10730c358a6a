package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/policy"
)

const usualBatchToolName = "propose_batch"

// batchToolName adds underscores to the usual name for as long as an action has it.
func batchToolName(actions []client.Action) string {
	name := usualBatchToolName
	for slices.ContainsFunc(actions, func(action client.Action) bool { return action.Name == name }) {
		name += "_"
	}
	return name
}

// isBatchTool does not ask whether the tool is listed, so that a repeat gets its outcome after a change of policy.
func (a agent) isBatchTool(ctx context.Context, name string) (bool, error) {
	if strings.TrimRight(name, "_") != usualBatchToolName {
		return false, nil
	}
	actions, err := a.gate.Actions(ctx)
	return err == nil && name == batchToolName(actions), err
}

// batchTool returns the tool that proposes several actions, or nil unless one that Countersign runs has `batch`.
func batchTool(actions []client.Action) *sdk.Tool {
	var runnable, batchable []string
	for _, action := range actions {
		if action.Caller {
			continue
		}
		runnable = append(runnable, action.Name)
		if action.Batch {
			batchable = append(batchable, action.Name)
		}
	}
	if len(batchable) == 0 {
		return nil
	}
	description := fmt.Sprintf("Make several calls of this server's other tools at once. "+
		"Each is gated as it would be alone, and they run independently. "+
		"People can approve alike calls of these tools together: %s. "+
		"With in_order, the calls are a plan: they are approved as a whole and run one after another, "+
		"and the plan stops at the first that does not succeed.", strings.Join(batchable, ", "))
	return &sdk.Tool{Name: batchToolName(actions), Description: description, InputSchema: batchSchema(runnable)}
}

func batchSchema(actions []string) map[string]any {
	type object = map[string]any
	item := object{
		"type": "object", "required": []string{"action", "args"}, "additionalProperties": false,
		"properties": object{
			"action": object{"type": "string", "enum": actions, "description": "The name of the tool."},
			"args":   object{"type": "object", "additionalProperties": true, "description": "That tool's input."},
		},
	}
	inOrder := fmt.Sprintf("True for a plan, which takes up to %d steps. No step can use another's result.",
		policy.MaxSteps)
	return object{
		"type": "object", "required": []string{"items"}, "additionalProperties": false,
		"properties": object{
			"items":    object{"type": "array", "minItems": 1, "maxItems": policy.MaxBatch, "items": item},
			"in_order": object{"type": "boolean", "description": inOrder},
		},
	}
}

// readBatch takes nothing but the items and their order from the model, which must not choose for whom it acts.
func readBatch(args []byte) (client.BatchRequest, error) {
	if err := policy.CheckJSON(args); err != nil {
		return client.BatchRequest{}, err
	}
	var input struct {
		Items   []jsontext.Value `json:"items"`
		InOrder bool             `json:"in_order"`
	}
	strictly := json.RejectUnknownMembers(true)
	if json.Unmarshal(args, &input, strictly) != nil {
		return client.BatchRequest{}, errors.New("this tool takes only items (a list) and in_order (true or false)")
	}
	request := client.BatchRequest{Items: make([]client.Item, len(input.Items)), InOrder: input.InOrder}
	for i, item := range input.Items {
		if json.Unmarshal(item, &request.Items[i], strictly) != nil {
			return client.BatchRequest{}, fmt.Errorf("items[%d] must be an object with only action and args", i)
		}
		request.Items[i].Args = orNoArgs(request.Items[i].Args)
	}
	return request, nil
}
