package webhook

import (
	"context"
	"errors"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

const sessionsPath = "/v1/sessions"

type openSessionInput struct {
	RawBody []byte `contentType:"application/json"`
}

type openSessionOutput struct {
	CacheControl string `header:"Cache-Control"`
	Body         client.Session
}

func (a *API) openSession(ctx context.Context, in *openSessionInput) (*openSessionOutput, error) {
	request, err := readSessionRequest(in.RawBody)
	if _, malformed := errors.AsType[huma.StatusError](err); malformed {
		return nil, err
	}
	if err != nil {
		return nil, a.problem(a.Agents.Refuse(ctx, callerOf(ctx).Agent, err))
	}
	opened, err := a.Sessions.OpenSession(ctx, callerOf(ctx), request)
	if err != nil {
		return nil, a.problem(err)
	}
	session := client.Session{
		ID: string(opened.ID), Token: client.SessionTokenPrefix + opened.Secret, ExpiresAt: opened.ExpiresAt,
	}
	return &openSessionOutput{CacheControl: "no-store", Body: session}, nil
}

func readSessionRequest(body []byte) (bot.SessionRequest, error) {
	if len(body) == 0 {
		body = []byte("{}")
	}
	wire, err := readBody[client.SessionRequest](body)
	if err != nil {
		return bot.SessionRequest{}, err
	}
	if hasNullSubject(body) {
		return bot.SessionRequest{}, policy.Invalid("subject", "must hold only strings, and holds a null")
	}
	request := bot.SessionRequest{OnBehalfOf: wire.OnBehalfOf, Subject: wire.Subject, Lifetime: bot.DefaultSessionLife}
	if wire.Expires != "" {
		request.Lifetime, _ = time.ParseDuration(wire.Expires) // a malformed one comes out as zero, which is refused
	}
	return request, nil
}

// hasNullSubject finds a value that the host failed to look up. Decoding would turn it into an empty string.
func hasNullSubject(body []byte) bool {
	var request struct {
		Subject map[string]jsontext.Value `json:"subject"`
	}
	_ = json.Unmarshal(body, &request) // it has been decoded once
	for _, value := range request.Subject {
		if value.Kind() == 'n' {
			return true
		}
	}
	return false
}

type endSessionInput struct {
	ID string `path:"id"`
}

func (a *API) endSession(ctx context.Context, in *endSessionInput) (*struct{}, error) {
	id, _ := policy.ParseSessionID(in.ID) // what is not an id matches nothing
	if err := a.Sessions.EndSession(ctx, callerOf(ctx), id); err != nil {
		return nil, a.problem(err)
	}
	return nil, nil
}
