package webhook

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	maxWait  = 5 * time.Minute
	maxItems = 50  // of evidence or doubts
	maxName  = 255 // of an action or an idempotency key
)

// readBody decodes strictly. The error is a 400 for what is not JSON, and otherwise a [*policy.InvalidError].
func readBody[T any](body []byte) (value T, err error) {
	if err := policy.CheckJSON(body); err != nil {
		return value, huma.Error400BadRequest("The body cannot be read: " + err.Error() + ".")
	}
	if err := json.Unmarshal(body, &value, json.RejectUnknownMembers(true)); err != nil {
		return value, describeDecodeError(err)
	}
	return value, nil
}

func readSubmission(caller bot.Caller, body []byte, idempotencyKey string) (bot.Submission, error) {
	request, err := readBody[client.Request](body)
	switch {
	case err != nil:
		return bot.Submission{}, err
	case request.Action == "":
		return bot.Submission{}, policy.Invalid("action", "is required")
	case len(request.Action) > maxName:
		return bot.Submission{}, policy.Invalid("action", "is not the name of an action")
	case len(request.Evidence) > maxItems:
		return bot.Submission{}, policy.Invalid("evidence", fmt.Sprintf("may have at most %d items", maxItems))
	case len(request.Doubts) > maxItems:
		return bot.Submission{}, policy.Invalid("doubts", fmt.Sprintf("may have at most %d items", maxItems))
	case request.Args == nil:
		return bot.Submission{}, policy.Invalid("args", "is required; send {} if there are none")
	}
	key, err := readKey(idempotencyKey)
	claims := store.Claims{Session: request.Session, Why: request.Why, Doubts: request.Doubts}
	for _, evidence := range request.Evidence {
		claims.Evidence = append(claims.Evidence, store.Evidence(evidence))
	}
	return bot.Submission{
		Caller: caller, Action: policy.ActionName(request.Action), Args: []byte(request.Args),
		OnBehalfOf: request.OnBehalfOf, Claims: claims, Key: key,
	}, err
}

var jsonKinds = map[reflect.Kind]string{
	reflect.String: "a string",
	reflect.Slice:  "a list",
	reflect.Struct: "an object",
	reflect.Map:    "an object",
}

func describeDecodeError(err error) error {
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return policy.Invalid("body", "does not fit this call")
	}
	field := strings.ReplaceAll(strings.TrimPrefix(string(semantic.JSONPointer), "/"), "/", ".")
	switch {
	case errors.Is(err, json.ErrUnknownName):
		const problem = "is not a field of this call; only the policy sets tier, reviewers and destination"
		return policy.Invalid(field, problem)
	case field == "":
		return policy.Invalid("body", "must be an object")
	default:
		return policy.Invalid(field, "must be "+jsonKinds[semantic.GoType.Kind()])
	}
}

// readKey takes the bare and the quoted form of a key as the same.
func readKey(header string) (string, error) {
	key := header
	if unquoted, err := strconv.Unquote(header); err == nil && header[0] == '"' {
		key = unquoted
	}
	if len(key) > maxName || (key == "" && header != "") {
		return "", policy.Invalid("Idempotency-Key", fmt.Sprintf("must have 1 to %d characters", maxName))
	}
	return key, nil
}

// WaitParam is the query parameter of the calls that can wait.
//
//nolint:lll // a struct tag cannot be wrapped
type WaitParam struct {
	Wait string `query:"wait" example:"30s" doc:"Answer once the proposal is done, or after this long; at most 5m. Follows superseded_by."`
}

func (p WaitParam) timeout() (time.Duration, error) {
	if p.Wait == "" {
		return 0, nil
	}
	wait, err := time.ParseDuration(p.Wait)
	if err != nil || wait < 0 || wait > maxWait {
		return 0, policy.Invalid("wait", "must be a length of time such as 30s, and at most 5m")
	}
	return wait, nil
}
