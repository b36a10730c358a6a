package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

type object = map[string]any

func asJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// toolCall is a model's turn. One without a tool ends the conversation.
type toolCall struct {
	tool  string
	input any
}

// A modelAPI is how one vendor's model is spoken to.
type modelAPI struct {
	path string
	// events returns the stream of one turn.
	events func(toolCall) []object
}

// scriptedModel answers each of an agent's requests with the turn that the test gives it next.
type scriptedModel struct {
	testing.TB
	url      string
	requests chan string
	turns    chan toolCall
}

func startModel(t *testing.T, api modelAPI) *scriptedModel {
	m := &scriptedModel{TB: t, requests: make(chan string, 1), turns: make(chan toolCall, 1)}
	m.url = serveFunc(t, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || !strings.HasSuffix(r.URL.Path, api.path) || !strings.Contains(string(body), `"tools":[{`) {
			http.NotFound(w, r) // not the conversation
			return
		}
		m.requests <- string(body)
		select {
		case turn := <-m.turns:
			w.Header().Set("Content-Type", "text/event-stream")
			for _, event := range api.events(turn) {
				if name, named := event["type"]; named {
					fmt.Fprintf(w, "event: %s\n", name)
				}
				fmt.Fprintf(w, "data: %s\n\n", asJSON(event))
			}
		case <-t.Context().Done():
		}
	})
	return m
}

// heard waits until the agent asks for the next turn, and returns the conversation so far.
func (m *scriptedModel) heard() string {
	m.Helper()
	select {
	case request := <-m.requests:
		return request
	case <-time.After(time.Minute):
		m.Fatal("the agent did not come back to the model")
		return ""
	}
}

var anthropicAPI = modelAPI{"/v1/messages", func(turn toolCall) []object {
	block := object{"type": "text", "text": ""}
	delta := object{"type": "text_delta", "text": "Done."}
	stop := "end_turn"
	if turn.tool != "" {
		block = object{"type": "tool_use", "id": "toolu_" + rand.Text(), "name": turn.tool, "input": object{}}
		delta = object{"type": "input_json_delta", "partial_json": asJSON(turn.input)}
		stop = "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	message := object{"id": "msg_" + rand.Text(), "role": "assistant", "model": "scripted", "content": []any{}, "usage": usage}
	return []object{
		{"type": "message_start", "message": message},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
		{"type": "message_stop"},
	}
}}

var openAIAPI = modelAPI{"/v1/responses", func(turn toolCall) []object {
	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": "Done."}}}
	switch input := turn.input.(type) {
	case string:
		item = object{"type": "custom_tool_call", "call_id": rand.Text(), "name": turn.tool, "input": input}
	case object:
		item = object{"type": "function_call", "call_id": rand.Text(), "name": turn.tool, "arguments": asJSON(input)}
	}
	return []object{
		{"type": "response.output_item.done", "item": item},
		{"type": "response.completed", "response": object{"id": rand.Text()}},
	}
}}

var geminiAPI = modelAPI{":streamGenerateContent", func(turn toolCall) []object {
	part := object{"text": "Done."}
	if turn.tool != "" {
		part = object{"functionCall": object{"name": turn.tool, "args": turn.input}}
	}
	content := object{"role": "model", "parts": []object{part}}
	return []object{{"candidates": []object{{"content": content, "finishReason": "STOP"}}}}
}}
