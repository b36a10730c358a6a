package discord

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/bwmarrin/discordgo"
)

// neededPermissions are what the bot must have in each channel, under the names in Discord's settings.
var neededPermissions = []struct {
	bit  int64
	name string
}{
	{discordgo.PermissionViewChannel, "View Channel"},
	{discordgo.PermissionSendMessages, "Send Messages"},
	{discordgo.PermissionEmbedLinks, "Embed Links"},
	{discordgo.PermissionAttachFiles, "Attach Files"},
	{discordgo.PermissionReadMessageHistory, "Read Message History"},
}

// missingPermissions names those that are needed and not granted.
func missingPermissions(granted int64) []string {
	var names []string
	for _, permission := range neededPermissions {
		if granted&permission.bit == 0 {
			names = append(names, permission.name)
		}
	}
	return names
}

func fixPermissions(granted int64) string {
	return "give the bot " + strings.Join(missingPermissions(granted), ", ") + " in the channel's permissions"
}

// InviteURL returns the address that adds the application's bot to a server, with exactly the permissions
// that it needs. If guildID is empty, Discord asks which server.
func InviteURL(applicationID, guildID string) string {
	var bits int64
	for _, permission := range neededPermissions {
		bits |= permission.bit
	}
	query := url.Values{
		"client_id":   {applicationID},
		"scope":       {"bot applications.commands"},
		"permissions": {strconv.FormatInt(bits, 10)},
	}
	if guildID != "" {
		query.Set("guild_id", guildID)
	}
	return "https://discord.com/oauth2/authorize?" + query.Encode()
}
