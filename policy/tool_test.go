package policy_test

import "testing"

func TestAnActionMustFitItsKindOfExecutor(t *testing.T) {
	const webhook, tool = "{executor: shop}", "{executor: files, tool: x}"
	checkSlips(t, []slip{
		{webhook, "{executor: shop, tool: x}", 26, `"shop" has no ` + "`mcp`"},
		{webhook, "{executor: files}", 26, "needs `tool`"},
		{webhook, "{executor: files, tool: x, method: POST}", 26, "method: is for HTTP requests"},
		{webhook, tool + "\n    verify: {path: /x, matches: 'true'}", 27, "verify: needs an executor that answers a GET"},
		{webhook, webhook + "\n    facts: {f: {executor: files, path: /x, keep: [a]}}", 27, `"files" is an MCP server`},
	})
}
