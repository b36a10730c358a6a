package discordtest

import (
	"slices"
	"strconv"
)

// Permission is a set of things that the bot may do in a channel.
type Permission int64

// The permissions that the bot's role grants. RemoveBot takes away the one to view a channel.
const (
	viewChannel  Permission = 1 << 10
	SendMessages Permission = 1 << 11
	EmbedLinks   Permission = 1 << 14
	AttachFiles  Permission = 1 << 15
	ReadHistory  Permission = 1 << 16

	botPermissions = viewChannel | SendMessages | EmbedLinks | AttachFiles | ReadHistory
)

const botRoleID = "900000000000000008"

func (p Permission) decimal() string { return strconv.FormatInt(int64(p), 10) }

// Deny replaces the overwrite that takes permissions from the bot in a channel that has been added.
func (s *Server) Deny(channelID string, denied Permission) {
	defer s.lock.Edit()()
	s.channels[channelID].denied = denied
}

// AddForeignChannel adds a text channel that the bot can use in another guild.
func (s *Server) AddForeignChannel(guildID, channelID string) {
	defer s.lock.Edit()()
	s.channels[channelID] = &channel{guild: guildID, position: len(s.channels), hasBot: true}
}

// The methods below need the lock.

func (s *Server) currentApplication(call) reply {
	application := object{
		"id": ApplicationID, "name": "Countersign", "verify_key": s.PublicKey(), "interactions_endpoint_url": nil,
	}
	if s.endpointURL != "" {
		application["interactions_endpoint_url"] = s.endpointURL
	}
	return ok(application)
}

// guildInfo lists @everyone, and each role that some user has.
func (s *Server) guildInfo(c call) reply {
	if c.PathValue("guild") != GuildID {
		return unknownGuild
	}
	var held []string
	for _, user := range s.users {
		held = append(held, user.Roles...)
	}
	slices.Sort(held)
	roles := []object{{"id": GuildID, "name": "@everyone", "permissions": "0"}}
	for _, id := range slices.Compact(held) {
		role := object{"id": id, "name": "role-" + id, "permissions": "0"}
		if id == botRoleID {
			role["permissions"] = botPermissions.decimal()
		}
		roles = append(roles, role)
	}
	return ok(object{"id": GuildID, "name": "Acme", "owner_id": "1", "roles": roles})
}

func (s *Server) channelInfo(c call) reply {
	if refusal := s.checkAccess(c); refusal.refused() {
		return refusal
	}
	id := c.PathValue("channel")
	overwrite := object{"id": botRoleID, "type": 0, "allow": "0", "deny": s.channels[id].denied.decimal()}
	return ok(object{
		"id": id, "type": 0, "guild_id": s.channels[id].guild, "name": "channel-" + id,
		"permission_overwrites": []object{overwrite},
	})
}
