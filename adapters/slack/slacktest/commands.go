package slacktest

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// commandChannel is where commands are typed: a conversation that the bot is no part of.
const commandChannel = "D0NOTES"

var entities = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// Command has the user type /countersign and then the text. An answer in the acknowledgement is among their
// [Server.PrivateReplies] by the time it returns.
func (s *Server) Command(userID, text string, options ...Option) Ack {
	s.t.Helper()
	how := newDelivery(options)
	typed, err := s.commandDelivery(userID, text, how)
	if err != nil {
		s.t.Errorf("slacktest: %v", err)
		return Ack{Err: err}
	}
	ack := s.showAnswer(userID, s.deliverOnce(typed, how))
	if how.twice && ack.Err == nil {
		return s.showAnswer(userID, s.deliverOnce(typed, how))
	}
	return ack
}

func (s *Server) commandDelivery(userID, text string, how delivery) (outgoing, error) {
	defer s.lock.Edit()()
	user, known := s.users[userID]
	switch {
	case !known:
		return outgoing{}, fmt.Errorf("there is no user %q", userID)
	case !slices.Contains(s.scopes, "commands"):
		return outgoing{}, fmt.Errorf("the app has no command, since its scopes are %q", s.scopes)
	}
	fields := object{
		"command": "/countersign", "text": entities.Replace(text), "api_app_id": AppID,
		"user_id": user.ID, "team_id": user.teamID(), "channel_id": commandChannel,
		"trigger_id": s.newTrigger(userID, how.twice),
		"response_url": orAltered(
			s.newResponseURL(userID, Message{Channel: commandChannel, ephemeral: true}), how.responseURL),
	}
	switch {
	case s.install == Workspace:
	case user.Kind == Outsider:
		fields["enterprise_id"] = foreignEnterpriseID
	default:
		fields["enterprise_id"] = EnterpriseID
	}

	form := url.Values{}
	for name, value := range fields {
		form.Set(name, fmt.Sprint(value))
	}
	return outgoing{kind: "slash_commands", payload: fields.encode(), form: form}, nil
}

// showAnswer shows the user the message in the acknowledgement of their command, if it holds one.
func (s *Server) showAnswer(userID string, ack Ack) Ack {
	if ack.Err != nil || len(ack.Body) == 0 {
		return ack
	}
	defer s.lock.Edit()()
	var refused *refusal
	switch p, err := jsonParams(ack.Body); {
	case err != nil:
		refused = violation("invalid_payload", "%v", err)
	case p["response_type"] == "in_channel":
		refused = violation("in_channel", "everyone would see the command and its answer")
	default:
		_, refused = s.whisper(commandChannel, userID, p)
	}
	if refused != nil {
		ack.Err = fmt.Errorf("the answer to a command: %s: %s", refused.code, refused.broken)
		s.record.Violate("%v", ack.Err)
	}
	return ack
}
