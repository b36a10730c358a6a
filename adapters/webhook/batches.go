package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

const batchesPath = "/v1/batches"

//nolint:lll // a struct tag cannot be wrapped
type proposeBatchInput struct {
	Wait    string `query:"wait" example:"30s" doc:"Answer once the batch is done or a proposal is claimable, or after this long; at most 5m."`
	Key     string `header:"Idempotency-Key" doc:"A repeat under the same key gets the same batch."`
	Join    string `query:"join" enum:"until_received" doc:"Without a key, repeats join the proposals until their receipt, instead of for ten minutes."`
	RawBody []byte `contentType:"application/json"`
}

func (a *API) proposeBatch(ctx context.Context, in *proposeBatchInput) (*created[client.Batch], error) {
	caller := callerOf(ctx)
	submission, err := readBatch(caller, in.RawBody, in.Key)
	if _, malformed := errors.AsType[huma.StatusError](err); malformed {
		return nil, err
	}
	timeout, waitErr := WaitParam{in.Wait}.timeout()
	if err := cmp.Or(err, waitErr); err != nil {
		return nil, a.problem(a.Agents.Refuse(ctx, caller.Agent, err))
	}
	submission.UntilReceived = in.Join == client.JoinUntilReceived
	report, err := a.Agents.ProposeBatch(ctx, submission)
	if err != nil {
		return nil, a.problem(err)
	}

	if timeout > 0 && !report.Ready() {
		delayAnswer(ctx, wait{id: report.ID, timeout: timeout, repeat: report.Repeat, forBatch: true})
	}
	return &created[client.Batch]{statusOf(report.Repeat), locationOfBatch(report.ID), wireBatch(report)}, nil
}

func readBatch(caller bot.Caller, body []byte, idempotencyKey string) (bot.BatchSubmission, error) {
	request, err := readBody[client.BatchRequest](body)
	if err != nil {
		return bot.BatchSubmission{}, err
	}
	batch := bot.BatchSubmission{InOrder: request.InOrder}
	for i, item := range request.Items {
		if err := checkItem(item, fmt.Sprintf("items[%d].", i)); err != nil {
			return bot.BatchSubmission{}, err
		}
		batch.Items = append(batch.Items, bot.Item{Action: policy.ActionName(item.Action), Args: []byte(item.Args)})
	}
	common := client.Request{
		OnBehalfOf: request.OnBehalfOf, Session: request.Session,
		Why: request.Why, Evidence: request.Evidence, Doubts: request.Doubts,
	}
	batch.Submission, err = submissionOf(caller, common, idempotencyKey)
	return batch, err
}

//nolint:lll // a struct tag cannot be wrapped
type getBatchInput struct {
	IDParam
	Wait string `query:"wait" example:"30s" doc:"Answer once the batch is done or a proposal is claimable, or after this long; at most 5m."`
}

func (a *API) getBatch(ctx context.Context, in *getBatchInput) (*output[client.Batch], error) {
	timeout, err := WaitParam{in.Wait}.timeout()
	if err != nil {
		return nil, a.problem(err)
	}
	report, err := a.Agents.WaitForBatch(ctx, callerOf(ctx), in.id(), 0, heldSlot{})
	if err != nil {
		return nil, a.batchProblem(err)
	}
	if timeout > 0 && !report.Ready() {
		delayAnswer(ctx, wait{id: report.ID, timeout: timeout, forBatch: true})
	}
	return a.replyWithBatch(*report, nil)
}

// heldSlot is the read slot of a handler, which has had its own since before it began.
type heldSlot struct{}

func (heldSlot) Begin(context.Context) error { return nil }
func (heldSlot) End()                        {}

func (a *API) withdrawBatch(ctx context.Context, in *IDParam) (*output[client.Batch], error) {
	return a.replyWithBatch(a.Agents.WithdrawBatch(ctx, callerOf(ctx), in.id()))
}

func (a *API) batchReceipt(ctx context.Context, in *IDParam) (*output[client.Batch], error) {
	return a.replyWithBatch(a.Agents.ReceiveBatch(ctx, callerOf(ctx), in.id()))
}

func (a *API) replyWithBatch(report bot.BatchReport, err error) (*output[client.Batch], error) {
	if err != nil {
		return nil, a.batchProblem(err)
	}
	return &output[client.Batch]{wireBatch(report)}, nil
}

func (a *API) batchProblem(err error) error {
	if errors.Is(err, bot.ErrNotFound) {
		return huma.Error404NotFound("This agent has no such batch.")
	}
	return a.problem(err)
}

// releaseBatch is [API.release] for a batch.
func (a *API) releaseBatch(w http.ResponseWriter, r *http.Request, c *call, report *bot.BatchReport, err error) {
	location := locationOfBatch(c.wait.id)
	if err != nil {
		a.failWait(w, r, c, "Batch", location, err)
		return
	}
	report.Repeat = c.wait.repeat
	a.endWait(w, r, c, location, wireBatch(*report))
}

func locationOfBatch(id policy.ID) string { return batchesPath + "/" + string(id) }

func wireBatch(r bot.BatchReport) client.Batch {
	b := client.Batch{ID: string(r.ID), Done: r.Done(), InOrder: r.InOrder, Message: r.Message()}
	b.Proposals = make([]client.Proposal, len(r.Items))
	for i, item := range r.Items {
		b.Proposals[i] = wireProposal(item)
	}
	return b
}
