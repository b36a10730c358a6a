package discord

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/policy"
)

// Profile says what the account is in our server, and which of the roles it has.
func (a *Adapter) Profile(ctx context.Context, userID string, roleIDs []string) (policy.Profile, error) {
	member, err := a.members.Get(ctx, userID)
	if err != nil {
		return policy.Profile{}, err
	}
	if member == nil {
		return policy.Profile{Standing: policy.Nobody}, nil
	}
	profile := policy.Profile{Name: member.DisplayName(), Standing: a.standing(member)}
	for _, role := range roleIDs {
		if everyone := role == a.guildID; everyone || slices.Contains(member.Roles, role) {
			profile.Groups = append(profile.Groups, role)
		}
	}
	return profile, nil
}

func (a *Adapter) standing(member *discordgo.Member) policy.Standing {
	timeOut := member.CommunicationDisabledUntil
	switch {
	case member.User.Bot:
		return policy.Bot
	case member.Pending, timeOut != nil && timeOut.After(a.clock.Now()):
		return policy.Outsider
	default:
		return policy.Member
	}
}

// fetchMember returns nil for an account that is not in the server.
func (a *Adapter) fetchMember(ctx context.Context, userID string) (*discordgo.Member, error) {
	var member discordgo.Member
	endpoint := discordgo.EndpointGuildMember(a.guildID, url.PathEscape(userID))
	err := a.api.call(ctx, "look up a member", http.MethodGet, endpoint, nil, &member)
	switch code := errorCode(err); {
	case code == discordgo.ErrCodeUnknownMember, code == discordgo.ErrCodeUnknownUser:
		return nil, nil
	case err != nil:
		return nil, err
	case member.User == nil:
		return nil, errors.New("look up a member on Discord: the reply names no user")
	default:
		return &member, nil
	}
}
