package webhook

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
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
	if err != nil {
		return bot.Submission{}, err
	}
	if err := checkItem(client.Item{Action: request.Action, Args: request.Args}, ""); err != nil {
		return bot.Submission{}, err
	}
	return submissionOf(caller, request, idempotencyKey)
}

// checkItem puts the prefix before the name of a field that is at fault.
func checkItem(item client.Item, prefix string) error {
	switch {
	case item.Action == "":
		return policy.Invalid(prefix+"action", "is required")
	case len(item.Action) > maxName:
		return policy.Invalid(prefix+"action", "is not the name of an action")
	case item.Args == nil:
		return policy.Invalid(prefix+"args", "is required; send {} if there are none")
	}
	return nil
}

func submissionOf(caller bot.Caller, request client.Request, idempotencyKey string) (bot.Submission, error) {
	switch {
	case len(request.Evidence) > maxItems:
		return bot.Submission{}, policy.Invalid("evidence", fmt.Sprintf("may have at most %d items", maxItems))
	case len(request.Doubts) > maxItems:
		return bot.Submission{}, policy.Invalid("doubts", fmt.Sprintf("may have at most %d items", maxItems))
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
	reflect.Bool:   "true or false",
	reflect.String: "a string",
	reflect.Slice:  "a list",
	reflect.Struct: "an object",
	reflect.Map:    "an object",
}

// itemIndex matches the start of a field such as items.3.args, which the gate calls items[3].args.
var itemIndex = regexp.MustCompile(`^items\.(\d+)`)

func describeDecodeError(err error) error {
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return policy.Invalid("body", "does not fit this call")
	}
	field := strings.ReplaceAll(strings.TrimPrefix(string(semantic.JSONPointer), "/"), "/", ".")
	field = itemIndex.ReplaceAllString(field, "items[$1]")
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
