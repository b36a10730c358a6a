package mcp

import (
	"context"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// openCalls lets a cancellation find its call. Before protocol 2026-07-28, a client that times out keeps the
// request open and says so in another, which a server without sessions would drop.
//
// Two clients with one token can use the same id. Both calls then end, and the other is told to repeat its own.
type openCalls struct {
	mu    sync.Mutex
	calls map[callID][]*context.CancelFunc
}

type callID struct{ token, id string }

// track registers a message, so that a cancellation can find it until done is called. If the message is itself
// a cancellation, track cancels the call that it names.
func (o *openCalls) track(token string, body []byte, giveUp context.CancelFunc) (done func()) {
	var message struct {
		ID     jsontext.Value `json:"id"`
		Method string         `json:"method"`
		Params struct {
			RequestID jsontext.Value `json:"requestId"`
		} `json:"params"`
	}
	_ = json.Unmarshal(body, &message) // the SDK answers for what is malformed

	o.mu.Lock()
	defer o.mu.Unlock()
	if message.Method == "notifications/cancelled" {
		for _, cancel := range o.calls[callID{token, string(message.Params.RequestID)}] {
			(*cancel)()
		}
	}
	id := callID{token, string(message.ID)}
	o.calls[id] = append(o.calls[id], &giveUp)
	return func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.calls[id] = slices.DeleteFunc(o.calls[id], func(each *context.CancelFunc) bool { return each == &giveUp })
		if len(o.calls[id]) == 0 {
			delete(o.calls, id)
		}
	}
}
