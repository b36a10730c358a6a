package policy

import (
	"errors"
	"net/http"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// answerKind describes the `response` that one kind of executor gives to `refused`.
type answerKind struct {
	// code is the field that has few values, and codes are those for which `refused` is tried.
	code  string
	codes []any
	// content names the other fields.
	content []string
	// tried says in words which answers those are.
	tried string
}

var (
	httpAnswer = answerKind{
		code: "status", codes: decisiveStatuses(), content: []string{"body"},
		tried: "a 2xx or a 4xx other than 429",
	}
	toolAnswer = answerKind{
		code: "isError", codes: []any{false, true}, content: []string{"content", "structuredContent"},
		tried: "a tool's result",
	}
)

// IsDecisive reports whether a reply with that status can show that a call was refused.
func IsDecisive(status int) bool {
	return status/100 == 2 || (status/100 == 4 && status != http.StatusTooManyRequests)
}

func decisiveStatuses() []any {
	var statuses []any
	for status := http.StatusOK; status < http.StatusInternalServerError; status++ {
		if IsDecisive(status) {
			statuses = append(statuses, status)
		}
	}
	return statuses
}

// compileRefused compiles the condition under which an answer means that the call had no effect.
func (x *execution) compileRefused(l *language, kind answerKind) {
	if x.Refused == "" {
		return
	}
	at := x.At.Key("refused")
	env := l.envAfterCall("response")
	x.refused = l.conditionAfterCall(env, at, x.Refused)
	if x.refused == nil {
		return
	}
	if !x.refused.reads("response") {
		at.Faultf("must read `response`, since only the executor's answer can show that it refused")
		return
	}
	fields := append([]string{kind.code}, kind.content...)
	for _, use := range x.refused.uses("response") {
		if path := selectedPath(use); len(path) > 0 && !slices.Contains(fields, path[0]) {
			at.Faultf("%s", yamlfile.Unknown("response field", path[0], fields))
			return
		}
	}
	if !kind.canHold(env, x.refused) {
		at.Faultf("can never be true, since it is tried only on %s", kind.tried)
	}
}

// canHold tries the condition on each code, with all else unknown. It errs towards true.
func (k answerKind) canHold(env *cel.Env, condition *expression) bool {
	const trialCost = 10_000
	program, err := env.Program(condition.tree, cel.EvalOptions(cel.OptPartialEval), cel.CostLimit(trialCost))
	if err != nil {
		return true
	}
	var unknowns []*cel.AttributePatternType
	for _, field := range k.content {
		unknowns = append(unknowns, cel.AttributePattern("response").QualString(field))
	}
	return slices.ContainsFunc(k.codes, func(code any) bool {
		known := map[string]any{"response": map[string]any{k.code: code}}
		variables, _ := cel.PartialVars(known, unknowns...) // it takes any map
		value, _, _ := program.Eval(variables)              // reading another variable fails, which is not false
		return value != types.False
	})
}

// ChecksRefusal reports whether the action has `refused`.
func (d *Draft) ChecksRefusal() bool { return d.action != nil && d.action.Execute.refused != nil }

// Refused evaluates `refused` on a complete answer. Its body is a tool's result, or that of an HTTP reply.
// The error may quote the answer, so it must not be shown or stored.
func (d *Draft) Refused(answer Reply) (bool, error) {
	if d.denial != nil {
		return false, errors.New("the action is denied")
	}
	response := answer.asResponse()
	if d.action.Execute.Tool != "" {
		response = toolResponse(answer.Body)
	}
	return d.action.Execute.refused.holds(d.scope.with("response", response))
}

// toolResponse spells out isError, which MCP leaves out when it is false.
func toolResponse(result jsontext.Value) jsontext.Value {
	var fields map[string]jsontext.Value
	if err := json.Unmarshal(result, &fields); err != nil || fields == nil {
		return nil
	}
	if fields["isError"] == nil {
		fields["isError"] = jsontext.Value("false")
	}
	response, _ := json.Marshal(fields) // it was just read as JSON
	return response
}
