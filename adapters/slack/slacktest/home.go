package slacktest

import (
	"encoding/json"
	"errors"
)

// OpenHome has the user open the app's Home tab, and returns once the app has acknowledged it or failed to.
// Unlike Slack, it forgets the page that the tab held, so that [Server.WaitHome] waits for a new one.
func (s *Server) OpenHome(userID string) Ack {
	done := s.lock.Edit()
	delete(s.homes, userID)
	event := object{
		"type": "event_callback", "team_id": TeamID, "api_app_id": AppID, "event_id": s.newID("Ev"),
		"event": object{
			"type": "app_home_opened", "user": userID, "channel": "D0APP", "tab": "home", "event_ts": s.newTS(),
		},
	}
	done()
	return s.deliverOnce(outgoing{kind: "events_api", payload: event.encode()}, newDelivery(nil))
}

// WaitHome waits until the user's Home tab holds all the parts, and returns it. [Server.Press] presses the
// first of its buttons that has the label.
func (s *Server) WaitHome(userID string, parts ...string) Message {
	s.t.Helper()
	return s.waitFor(parts, "in the Home tab of "+userID, func() []Message {
		defer s.lock.View()()
		if home, published := s.homes[userID]; published {
			return []Message{home}
		}
		return nil
	})
}

// publishView needs the lock.
func (s *Server) publishView(p params) (object, *refusal) {
	if _, known := s.users[p["user_id"]]; !known {
		return nil, refuse("user_not_found")
	}
	raw := json.RawMessage(p["view"])
	v, refused := parseView(raw, view.checkHome)
	if refused != nil {
		return nil, refused
	}
	var sent struct {
		Blocks json.RawMessage `json:"blocks"`
	}
	_ = json.Unmarshal(raw, &sent) // parseView has read it

	read := readBlocks(v.Blocks)
	home := Message{
		Text: read.text(), Quotes: read.quotes, Buttons: read.labels(), Blocks: sent.Blocks, Links: read.links,
		buttons: read.buttons, homeViewID: s.newID("V"),
	}
	s.homes[p["user_id"]] = home
	return object{"view": home.homeWire()}, nil
}

func (v view) checkHome() error {
	if v.Type != "home" || v.Title != nil || v.Submit != nil {
		return errors.New("the view must be a home, without title or submit")
	}
	return nil
}

// homeWire is a Home tab as Slack hands it back.
func (m Message) homeWire() object {
	title := object{"type": "plain_text", "text": "View Title"}
	return object{"id": m.homeViewID, "type": "home", "blocks": m.Blocks, "title": title}
}
