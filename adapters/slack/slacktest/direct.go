package slacktest

import "strings"

// DirectChannel returns the id that the bot's conversation with the user has, once it is opened.
func DirectChannel(userID string) string { return "D" + userID }

func isDirect(channelID string) bool { return strings.HasPrefix(channelID, "D") }

// SetMessagesTab turns the app's Messages tab on or off. It starts on.
func (s *Server) SetMessagesTab(on bool) {
	defer s.lock.Edit()()
	s.noMessagesTab = !on
}

// openDirect needs the lock.
func (s *Server) openDirect(p params) (object, *refusal) {
	switch user, known := s.users[p["users"]]; {
	case p["users"] == "":
		return nil, violation("users_list_not_supplied", "the fake needs one id in users")
	case !known:
		return nil, refuse("user_not_found")
	case user.Kind == Deactivated:
		return nil, refuse("user_disabled")
	case user.Kind == Bot:
		return nil, refuse("cannot_dm_bot")
	}
	id := DirectChannel(p["users"])
	if s.channels[id] == nil {
		s.channels[id] = &channel{hasBot: true}
	}
	return object{"channel": object{"id": id}}, nil
}
