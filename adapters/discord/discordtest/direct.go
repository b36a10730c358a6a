package discordtest

import (
	"encoding/json"
	"net/http"
	"strconv"
)

var (
	invalidRecipient = refuse(http.StatusBadRequest, 50033, "Invalid Recipient(s)")
	directRefused    = refuse(http.StatusForbidden, 50007, "Cannot send messages to this user")
	noMutualGuild    = refuse(http.StatusForbidden, 50278, "Cannot send messages to this user: no mutual guilds")
)

// DirectChannel returns the id that the bot's conversation with the user has, once it is opened.
func DirectChannel(userID string) string {
	id, _ := strconv.ParseUint(userID, 10, 64)
	return strconv.FormatUint(id+1<<62, 10)
}

// recipientOf returns the user whose conversation with the bot the channel is, or "".
func (s *Server) recipientOf(channelID string) string {
	defer s.lock.View()()
	if ch := s.channels[channelID]; ch != nil {
		return ch.recipient
	}
	return ""
}

// deliveryIn is [newDelivery] for something that is done in that channel.
func (s *Server) deliveryIn(channelID string, options []Option) delivery {
	how := newDelivery(channelID, options)
	if s.recipientOf(channelID) != "" {
		how.guild = ""
	}
	return how
}

// The methods below need the lock.

func (s *Server) openDirect(c call) reply {
	var request struct {
		Recipient string `json:"recipient_id"`
	}
	if err := json.Unmarshal(c.body, &request); err != nil {
		return invalidBody(err)
	}
	if _, known := s.users[request.Recipient]; !known {
		return invalidRecipient
	}
	id := DirectChannel(request.Recipient)
	s.channels[id] = &channel{hasBot: true, recipient: request.Recipient}
	return ok(object{"id": id, "type": 1, "recipients": []object{s.userObject(request.Recipient)}})
}

// checkRecipient returns the refusal, if the channel is a conversation with someone who takes no message.
func (s *Server) checkRecipient(ch *channel) reply {
	switch user := s.users[ch.recipient]; {
	case user.Kind == Left:
		return noMutualGuild
	case user.Kind == Bot, user.RefusesDirect:
		return directRefused
	default:
		return reply{}
	}
}
