package discordtest

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Kind is what sort of account a user has.
type Kind int

// The kinds.
const (
	Member Kind = iota
	Bot
	Pending  // has not finished the guild's membership screening
	TimedOut // by a moderator
	Left     // is no longer in the guild
)

// User is an account. Every user can see every channel.
type User struct {
	ID    string
	Name  string // the id if empty
	Kind  Kind
	Roles []string // their ids
	// RefusesDirect is set for someone who takes no direct messages from the bot.
	RefusesDirect bool
}

// SetUsers adds users, or changes those whose ids are known.
func (s *Server) SetUsers(users ...User) {
	defer s.lock.Edit()()
	for _, user := range users {
		user.Roles = slices.Clone(user.Roles)
		s.users[user.ID] = user
	}
}

func (s *Server) userObject(userID string) object {
	user := s.users[userID]
	name := cmp.Or(user.Name, userID)
	account := object{
		"id": userID, "username": strings.ToLower(name), "global_name": name, "discriminator": "0", "avatar": nil,
	}
	if user.Kind == Bot {
		account["bot"] = true
	}
	return account
}

func (s *Server) memberObject(userID string) object {
	user := s.users[userID]
	member := object{
		"user":                         s.userObject(userID),
		"roles":                        append([]string{}, user.Roles...),
		"nick":                         nil,
		"joined_at":                    "2020-11-02T19:25:47.248000+00:00",
		"pending":                      user.Kind == Pending,
		"communication_disabled_until": nil,
	}
	if user.Kind == TimedOut {
		member["communication_disabled_until"] = s.clock.Now().Add(24 * time.Hour).UTC()
	}
	return member
}

func (s *Server) currentUser(call) reply { return ok(s.userObject(BotUserID)) }

func (s *Server) guildMember(c call) reply {
	if c.PathValue("guild") != GuildID {
		return unknownGuild
	}
	user, known := s.users[c.PathValue("user")]
	if !known || user.Kind == Left {
		return unknownMember
	}
	return ok(s.memberObject(user.ID))
}
