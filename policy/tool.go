package policy

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// ToolCall is a call of an MCP server's tool.
type ToolCall struct {
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
}

// AddExecutor adds an HTTP executor or an MCP server.
func (d *Deployment) AddExecutor(name ExecutorName, isMCP bool) {
	d.Executors = append(d.Executors, name)
	if isMCP {
		d.MCP = append(d.MCP, name)
	}
}

func (d *Deployment) isMCP(name ExecutorName) bool { return d != nil && slices.Contains(d.MCP, name) }

func (x *execution) checkTool(deployment *Deployment) {
	if x.Tool == "" {
		x.At.Faultf("needs `tool`, the name of the tool to call: an MCP server takes no webhook or HTTP request")
	} else {
		checkIsMCP(x.At.Key("tool"), x.Executor, deployment)
	}
	for _, key := range []string{"method", "path", "headers", "form"} {
		if at := x.At.Key(key); at.Exists() {
			at.Faultf("is for HTTP requests; an MCP tool takes only `json`")
		}
	}
}

func checkIsMCP(at yamlfile.Place, name ExecutorName, deployment *Deployment) {
	if deployment != nil && slices.Contains(deployment.Executors, name) && !deployment.isMCP(name) {
		at.Faultf("needs an MCP server, and the executor %q has no `mcp` in the settings", name)
	}
}

// checkReadable refuses an MCP server where the executor must answer a GET.
func checkReadable(at yamlfile.Place, name ExecutorName, deployment *Deployment) {
	if deployment.isMCP(name) {
		at.Faultf("needs an executor that answers a GET, and %q is an MCP server", name)
	}
}

func (x *execution) toolCall(in *scope) (*ToolCall, error) {
	if x.json == nil {
		return &ToolCall{x.Tool, in.intent.Args}, nil
	}
	arguments, err := x.json.json(in)
	if err != nil {
		return nil, err
	}
	if arguments.Kind() != '{' {
		return nil, errors.New("`json` must be a map, since a tool's arguments are named")
	}
	return &ToolCall{x.Tool, arguments}, nil
}
