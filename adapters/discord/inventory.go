package discord

import (
	"context"
	"errors"
	"strings"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/policy"
)

// joinedGuild is our server, with the bot as its only listed member.
type joinedGuild struct {
	discordgo.Guild
	botID string
}

func (a *Adapter) readGuild(ctx context.Context, botID string) (*joinedGuild, error) {
	guild, err := retryIfThrottled(ctx, a, func() (*discordgo.Guild, error) { return a.api.guild(ctx, a.guildID) })
	if err != nil {
		return nil, err
	}
	self, err := a.readMember(ctx, botID)
	if err != nil {
		return nil, err
	}
	if self == nil {
		return nil, errors.New("look up the bot on Discord: the server does not list it")
	}
	guild.Members = []*discordgo.Member{self}
	return &joinedGuild{Guild: *guild, botID: botID}, nil
}

func (a *Adapter) readMember(ctx context.Context, userID string) (*discordgo.Member, error) {
	return retryIfThrottled(ctx, a, func() (*discordgo.Member, error) { return a.fetchMember(ctx, userID) })
}

// permissionsIn lays the channel's overwrites over the bot's roles, which discordgo does only for a State.
func (g *joinedGuild) permissionsIn(channel *discordgo.Channel) (int64, error) {
	guild := g.Guild
	state := discordgo.NewState()
	guild.Channels = []*discordgo.Channel{channel}
	if err := state.GuildAdd(&guild); err != nil {
		return 0, err
	}
	return state.UserChannelPermissions(g.botID, channel.ID)
}

func (a *Adapter) examineChannel(ctx context.Context, guild *joinedGuild, channelID string) diagnosis {
	const fixID = "copy the id of a text channel in the server that discord.guild_id names"
	channel, err := retryIfThrottled(ctx, a, func() (*discordgo.Channel, error) {
		return a.api.channel(ctx, channelID)
	})
	switch code := errorCode(err); {
	case code == discordgo.ErrCodeUnknownChannel:
		return diagnosis{"there is no such channel", fixID}
	case code == discordgo.ErrCodeMissingAccess:
		return diagnosis{"the bot cannot view the channel", "check the id, and " + fixPermissions(0)}
	case err != nil:
		return failed(err)
	case channel.GuildID != a.guildID:
		return diagnosis{"#" + channel.Name + " is not in " + guild.Name, fixID}
	case channel.Type != discordgo.ChannelTypeGuildText && channel.Type != discordgo.ChannelTypeGuildNews:
		return diagnosis{"#" + channel.Name + " is not a text channel", fixID}
	}
	granted, err := guild.permissionsIn(channel)
	if err != nil {
		return failed(err)
	}
	if missing := missingPermissions(granted); len(missing) > 0 {
		seen := "in #" + channel.Name + " the bot lacks " + strings.Join(missing, ", ")
		return diagnosis{seen, fixPermissions(granted)}
	}
	return diagnosis{seen: "#" + channel.Name}
}

func (a *Adapter) examinePerson(ctx context.Context, userID string) diagnosis {
	member, err := a.readMember(ctx, userID)
	switch {
	case err != nil:
		return failed(err)
	case member == nil:
		return diagnosis{
			"no member of the server has that id",
			"copy the person's user id, or invite them to the server",
		}
	case a.standing(member) == policy.Member:
		return diagnosis{seen: member.DisplayName()}
	case member.User.Bot:
		return diagnosis{member.DisplayName() + " is a bot, which can never decide", "use a person's user id"}
	case member.Pending:
		return diagnosis{
			member.DisplayName() + " has not passed membership screening",
			"ask them to accept the server's rules",
		}
	default:
		return diagnosis{member.DisplayName() + " is timed out", "lift the time-out, or wait for it to end"}
	}
}

func (g *joinedGuild) examineRole(roleID string) diagnosis {
	for _, role := range g.Roles {
		if role.ID == roleID {
			return diagnosis{seen: "the role " + role.Name}
		}
	}
	return diagnosis{g.Name + " has no such role", "copy the role's id from Server Settings, under Roles"}
}
