// Package webhook is the agents' HTTP API, with its OpenAPI description.
package webhook

import (
	"io"
	"log/slog"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jonboulle/clockwork"
	"golang.org/x/sync/semaphore"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

// Config is what the API needs.
type Config struct {
	Agents   bot.Agents
	Sessions bot.Sessions
	// Tokens returns each agent's tokens as they are now.
	Tokens map[policy.AgentName]func() []string
	// Rates are the agents' proposals a second, from which their budgets of bytes follow.
	Rates   map[policy.AgentName]int
	MaxBody int64
	// Admitted is told of a request whose body now counts against an agent's share.
	Admitted func(*http.Request)
	Clock    clockwork.Clock
	Log      *slog.Logger
}

// API is the handler of /v1/ and /openapi.json.
type API struct {
	Config
	huma    huma.API
	routes  *http.ServeMux
	shares  map[policy.AgentName]*share
	lookups *semaphore.Weighted // of sessions' tokens
}

// New returns the API.
func New(config Config) *API {
	mux := http.NewServeMux()
	a := &API{Config: config, huma: humago.New(mux, description()), routes: mux, shares: map[policy.AgentName]*share{}}
	a.lookups = semaphore.NewWeighted(maxSessionLookups)
	newShare := newShares(config.MaxBody)
	for agent := range config.Tokens {
		a.shares[agent] = newShare(config.Rates[agent])
	}
	a.register()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		ctx := humago.NewContext(&huma.Operation{}, r, w)
		_ = huma.WriteErr(a.huma, ctx, http.StatusNotFound, "There is no such call. /openapi.json lists them.")
	})
	return a
}

func description() huma.Config {
	config := huma.DefaultConfig("Countersign", "1")
	config.Info.Description = "Propose one exact action. " +
		"The policy allows it, denies it, or asks the people who own the resource."
	config.DocsPath = ""
	config.SchemasPath = ""
	config.CreateHooks = nil
	config.RejectUnknownQueryParameters = true
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}

	format := huma.Format{
		// Errors can quote a path or header that is not UTF-8.
		Marshal:   func(w io.Writer, v any) error { return json.MarshalWrite(w, v, jsontext.AllowInvalidUTF8(true)) },
		Unmarshal: func(data []byte, v any) error { return json.Unmarshal(data, v) },
	}
	config.Formats = map[string]huma.Format{"application/json": format, "json": format}
	return config
}

func (a *API) register() {
	schemas := a.huma.OpenAPI().Components.Schemas
	jsonOf := func(t reflect.Type) map[string]*huma.MediaType {
		return map[string]*huma.MediaType{"application/json": {Schema: schemas.Schema(t, true, "")}}
	}
	errors := func(codes ...int) []int {
		return append(codes, http.StatusUnauthorized, http.StatusTooManyRequests, http.StatusServiceUnavailable)
	}

	// Huma's own decoding would round numbers and let repeated keys through, so these read their own bodies.
	post := func(id, path, summary string, body reflect.Type, register func(huma.Operation), codes ...int) {
		register(huma.Operation{
			OperationID: id, Method: http.MethodPost, Path: path, Summary: summary,
			Errors:           errors(append(codes, http.StatusBadRequest, http.StatusRequestEntityTooLarge)...),
			SkipValidateBody: true, MaxBodyBytes: -1, BodyReadTimeout: -1, // admit has read the body
		})
		a.huma.OpenAPI().Paths[path].Post.RequestBody.Content = jsonOf(body)
	}
	createsOrRepeats := func(op huma.Operation, what string, reply reflect.Type) huma.Operation {
		op.DefaultStatus = http.StatusCreated
		repeat := &huma.Response{Description: "A repeat of an earlier " + what, Content: jsonOf(reply)}
		op.Responses = map[string]*huma.Response{"200": repeat}
		return op
	}
	post("propose", "/v1/proposals", "Propose an action", reflect.TypeFor[client.Request](), func(op huma.Operation) {
		huma.Register(a.huma, createsOrRepeats(op, "proposal", reflect.TypeFor[client.Proposal]()), a.propose)
	}, http.StatusForbidden)
	post("propose-batch", batchesPath, "Propose several actions, as a batch or a plan",
		reflect.TypeFor[client.BatchRequest](), func(op huma.Operation) {
			huma.Register(a.huma, createsOrRepeats(op, "batch", reflect.TypeFor[client.Batch]()), a.proposeBatch)
		}, http.StatusForbidden)
	post("open-session", sessionsPath, "Open a session, as the host of an agent",
		reflect.TypeFor[client.SessionRequest](), func(op huma.Operation) {
			op.DefaultStatus = http.StatusCreated
			huma.Register(a.huma, op, a.openSession)
			a.huma.OpenAPI().Paths[sessionsPath].Post.RequestBody.Required = false
		}, http.StatusForbidden)
	post("claim", "/v1/proposals/{id}/claim", "Use up an approval, to run the action yourself",
		reflect.TypeFor[client.Claim](),
		func(op huma.Operation) { huma.Register(a.huma, op, a.claim) }, http.StatusNotFound, http.StatusConflict)
	post("report-outcome", "/v1/proposals/{id}/outcome", "Report what came of a claim",
		reflect.TypeFor[client.Outcome](),
		func(op huma.Operation) { huma.Register(a.huma, op, a.outcome) }, http.StatusNotFound, http.StatusConflict)

	huma.Register(a.huma, huma.Operation{
		OperationID: "list-proposals", Method: http.MethodGet, Path: "/v1/proposals",
		Summary: "List this agent's proposals",
		Errors:  errors(),
	}, a.list)
	huma.Register(a.huma, huma.Operation{
		OperationID: "get-proposal", Method: http.MethodGet, Path: "/v1/proposals/{id}",
		Summary: "Read a proposal, or wait for it",
		Errors:  errors(http.StatusNotFound),
	}, a.get)
	huma.Register(a.huma, huma.Operation{
		OperationID: "find-proposal", Method: http.MethodGet, Path: "/v1/proposals/by-key",
		Summary: "Find a proposal, or its newest successor, by its Idempotency-Key",
		Errors:  errors(http.StatusNotFound),
	}, a.find)
	huma.Register(a.huma, huma.Operation{
		OperationID: "withdraw", Method: http.MethodPost, Path: "/v1/proposals/{id}/withdraw",
		Summary: "Take back a proposal that has not started to run",
		Errors:  errors(http.StatusNotFound, http.StatusConflict),
	}, a.withdraw)
	huma.Register(a.huma, huma.Operation{
		OperationID: "receipt", Method: http.MethodPost, Path: "/v1/proposals/{id}/receipt",
		Summary: "Say that the outcome has arrived, which ends join=until_received",
		Errors:  errors(http.StatusNotFound, http.StatusConflict),
	}, a.receipt)
	huma.Register(a.huma, huma.Operation{
		OperationID: "get-batch", Method: http.MethodGet, Path: batchesPath + "/{id}",
		Summary: "Read a batch, or wait for it",
		Errors:  errors(http.StatusNotFound),
	}, a.getBatch)
	huma.Register(a.huma, huma.Operation{
		OperationID: "withdraw-batch", Method: http.MethodPost, Path: batchesPath + "/{id}/withdraw",
		Summary: "Take back each proposal of a batch that has not started to run",
		Errors:  errors(http.StatusNotFound),
	}, a.withdrawBatch)
	huma.Register(a.huma, huma.Operation{
		OperationID: "batch-receipt", Method: http.MethodPost, Path: batchesPath + "/{id}/receipt",
		Summary: "Say that a batch's outcomes have arrived, which ends join=until_received",
		Errors:  errors(http.StatusNotFound, http.StatusConflict),
	}, a.batchReceipt)
	huma.Register(a.huma, huma.Operation{
		OperationID: "end-session", Method: http.MethodDelete, Path: sessionsPath + "/{id}",
		Summary: "End a session, so that its token stops working",
		Errors:  errors(http.StatusForbidden, http.StatusNotFound),
	}, a.endSession)
	huma.Register(a.huma, huma.Operation{
		OperationID: "list-actions", Method: http.MethodGet, Path: "/v1/actions",
		Summary: "List what this agent may propose",
		Errors:  errors(),
	}, a.actions)
}
