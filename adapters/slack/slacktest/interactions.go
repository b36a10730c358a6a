package slacktest

import (
	"encoding/json"
	"fmt"
	"slices"
)

// Submission is what came of submitting a modal.
type Submission struct {
	Ack
	Closed bool              // the modal went away
	Errors map[string]string // shown under the fields, by name
	Modal  Modal             // what the user now sees, unless Closed
}

// Press presses the button with that label on a copy of a message, and returns once the app has acknowledged
// it or failed to. A press on a label that the copy lacks fails the test.
func (s *Server) Press(userID string, m Message, label string, options ...Option) Ack {
	s.t.Helper()
	how := newDelivery(options)
	payload, err := s.pressPayload(userID, m, label, how)
	if err != nil {
		s.t.Errorf("slacktest: %v", err)
		return Ack{Err: err}
	}
	return s.deliver(payload.encode(), how)
}

// Submit fills in a copy of a modal, by field name, and submits it. The other fields keep their initial values.
// It sends what it is given without the checks of Slack's own client, so that a test can reach the app's.
func (s *Server) Submit(modal Modal, values map[string]string, options ...Option) Submission {
	s.t.Helper()
	how := newDelivery(options)
	payload, err := s.submitPayload(modal, values, how)
	if err != nil {
		s.t.Errorf("slacktest: %v", err)
		return Submission{Ack: Ack{Err: err}, Modal: modal}
	}
	ack := s.deliver(payload.encode(), how)
	if ack.Err != nil {
		return Submission{Ack: ack, Modal: modal}
	}

	defer s.lock.Edit()()
	submission, err := s.applyAck(modal, ack.Body)
	if err != nil {
		s.record.Violate("view_submission: %v", err)
		submission = Submission{Modal: modal}
		ack.Err = err
	}
	submission.Ack = ack
	return submission
}

// Deliver sends an interaction payload as it is.
func (s *Server) Deliver(payload []byte, options ...Option) Ack {
	return s.deliver(payload, newDelivery(options))
}

func (s *Server) pressPayload(userID string, m Message, label string, how delivery) (object, error) {
	i := slices.IndexFunc(m.buttons, func(b button) bool { return b.label == label })
	if i < 0 {
		return nil, fmt.Errorf("there is no button %q, only %q, on:\n%s", label, m.Buttons, m.Text)
	}
	pressed := m.buttons[i]

	defer s.lock.Edit()()
	payload, err := s.newPayload("block_actions", userID, how)
	if err != nil {
		return nil, err
	}
	delete(s.modals, userID)
	payload["actions"] = []object{{
		"type": "button", "block_id": pressed.blockID, "action_id": pressed.actionID, "action_ts": s.newTS(),
		"text": object{"type": "plain_text", "text": label}, "value": orAltered(pressed.value, how.value),
	}}
	if m.homeViewID != "" {
		payload["container"], payload["view"] = object{"type": "view", "view_id": m.homeViewID}, m.homeWire()
		return payload, nil
	}
	payload["container"] = object{
		"type": "message", "channel_id": m.Channel, "message_ts": m.TS, "is_ephemeral": m.ephemeral,
	}
	payload["channel"] = object{"id": m.Channel}
	payload["response_url"] = orAltered(s.newResponseURL(userID, m), how.responseURL)
	if !m.ephemeral {
		payload["message"] = m.wire(true)
	}
	return payload, nil
}

func (s *Server) submitPayload(modal Modal, values map[string]string, how delivery) (object, error) {
	if modal.Submit == "" {
		return nil, fmt.Errorf("the modal has no submit button:\n%s", modal.Text)
	}
	for name := range values {
		if !modal.has(name) {
			return nil, fmt.Errorf("the modal has no field %q", name)
		}
	}
	state := object{}
	for _, field := range modal.Fields {
		value, named := values[field.Name]
		if !named {
			value = field.Initial
		}
		state[field.Name] = object{field.actionID: field.state(value)}
	}

	defer s.lock.Edit()()
	payload, err := s.newPayload("view_submission", modal.userID, how)
	if err != nil {
		return nil, err
	}
	view := modal.wire()
	view["state"] = object{"values": state}
	view["private_metadata"] = orAltered(modal.token, how.value)
	view["app_installed_team_id"] = s.installedTeamID()
	payload["view"] = view
	if s.users[modal.userID].Kind == Outsider { // unlike a press, a submission names the user's own team
		payload["team"], payload["enterprise"] = object{"id": foreignTeamID}, object{"id": foreignEnterpriseID}
	}
	return payload, nil
}

func (m Modal) has(name string) bool {
	return slices.ContainsFunc(m.Fields, func(f Field) bool { return f.Name == name })
}

func (f Field) state(value string) object {
	switch {
	case f.Choices == nil && value == "":
		return object{"type": "plain_text_input", "value": nil}
	case f.Choices == nil:
		return object{"type": "plain_text_input", "value": value}
	case value == "":
		return object{"type": "static_select", "selected_option": nil}
	default:
		return object{"type": "static_select", "selected_option": object{"value": value}}
	}
}

// The methods below need the lock.

func (s *Server) newPayload(kind, userID string, how delivery) (object, error) {
	user, known := s.users[userID]
	if !known {
		return nil, fmt.Errorf("there is no user %q", userID)
	}
	payload := object{
		"type": kind, "api_app_id": AppID, "trigger_id": s.newTrigger(userID, how.twice),
		"user": object{"id": user.ID, "username": user.Name, "team_id": user.teamID()},
		"team": object{"id": TeamID}, "enterprise": nil, "is_enterprise_install": s.install == GridOrg,
	}
	if s.install != Workspace {
		payload["enterprise"] = object{"id": EnterpriseID}
	}
	if s.install == GridOrg {
		payload["team"] = nil
	}
	return payload, nil
}

// applyAck does to the modal what the acknowledgement of its submission says.
func (s *Server) applyAck(modal Modal, body []byte) (Submission, error) {
	var response struct {
		Action string            `json:"response_action"`
		Errors map[string]string `json:"errors"`
		View   json.RawMessage   `json:"view"`
	}
	if len(body) > 0 {
		if err := json.Unmarshal(body, &response); err != nil {
			return Submission{}, err
		}
	}

	switch response.Action {
	case "", "clear":
		if s.modals[modal.userID].id == modal.id { // the app may have opened another since
			delete(s.modals, modal.userID)
		}
		return Submission{Closed: true}, nil
	case "errors":
		for name := range response.Errors {
			if !modal.has(name) {
				return Submission{}, fmt.Errorf("the error for %q names no input block", name)
			}
		}
		return Submission{Errors: response.Errors, Modal: modal}, nil
	case "update":
		updated, refused := s.show(modal.userID, modal.id, response.View)
		if refused != nil {
			return Submission{}, fmt.Errorf("%s: %s", refused.code, refused.broken)
		}
		return Submission{Modal: updated}, nil
	default:
		return Submission{}, fmt.Errorf("unsupported response_action %q", response.Action)
	}
}
