package slack

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/jonboulle/clockwork"
	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot/recent"
	"github.com/countersign-bot/countersign/policy"
)

// slackbotID is Slack's own bot, which users.info does not mark as one.
const slackbotID = "USLACKBOT"

// Profile says what the account is, and which of the user groups it is in. Groups are looked up only for
// members and guests.
func (a *Adapter) Profile(ctx context.Context, userID string, groupIDs []string) (policy.Profile, error) {
	self, err := a.installation.get(ctx)
	if err != nil {
		return policy.Profile{}, err
	}
	return a.directory.profile(ctx, self, userID, groupIDs)
}

// Members returns the ids of a user group's members. An org-wide install cannot tell, without knowing its workspace.
func (a *Adapter) Members(ctx context.Context, groupID string) ([]string, error) {
	groups, err := a.directory.groups.Get(ctx, "")
	return groups[groupID], err
}

// directory asks Slack about people.
type directory struct {
	api    *webAPI
	log    *slog.Logger
	users  *recent.Answers[*slack.User] // nil for an account that Slack does not show us
	groups *recent.Answers[userGroups]  // by team, which is empty unless the install is org-wide
	// warned holds the ids of the user groups that the log has named as unknown.
	warned sync.Map
}

// userGroups holds the members of each enabled user group of a workspace, by the group's id.
type userGroups map[string][]string

func newDirectory(api *webAPI, clock clockwork.Clock, log *slog.Logger) *directory {
	d := &directory{api: api, log: log}
	d.users = recent.New(clock, respectRetryAfter(clock, userInfo, d.askUser))
	d.groups = recent.New(clock, respectRetryAfter(clock, listGroups, d.askGroups))
	return d
}

func (d *directory) profile(
	ctx context.Context, self identity, userID string, groupIDs []string,
) (policy.Profile, error) {
	user, err := d.users.Get(ctx, userID)
	if err != nil {
		return policy.Profile{}, err
	}
	if user == nil {
		return policy.Profile{Standing: policy.Nobody}, nil
	}
	profile := policy.Profile{
		Name:     nameOf(user),
		Standing: standing(self, user),
	}
	if len(groupIDs) == 0 || (profile.Standing != policy.Member && profile.Standing != policy.Guest) {
		return profile, nil
	}

	teamIDs := []string{""}
	if self.orgWide() {
		teamIDs = user.Enterprise.Teams
	}
	if profile.Groups, err = d.groupsOf(ctx, user.ID, groupIDs, teamIDs); err != nil {
		return policy.Profile{}, err
	}
	return profile, nil
}

func nameOf(user *slack.User) string {
	return cmp.Or(user.RealName, user.Profile.RealName, user.Profile.DisplayName, user.Name)
}

func standing(self identity, user *slack.User) policy.Standing {
	switch {
	case user.Deleted:
		return policy.Deactivated
	case user.IsBot, user.IsWorkflowBot, user.IsConnectorBot, user.ID == slackbotID:
		return policy.Bot
	case user.IsStranger, user.IsInvitedUser, !self.includes(user):
		return policy.Outsider
	case user.IsRestricted, user.IsUltraRestricted:
		return policy.Guest
	default:
		return policy.Member
	}
}

// groupsOf returns those of the groups that the user is in, in any of the teams.
func (d *directory) groupsOf(ctx context.Context, userID string, groupIDs, teamIDs []string) ([]string, error) {
	joined := []string{}
	for _, teamID := range teamIDs {
		groups, err := d.groups.Get(ctx, teamID)
		if err != nil {
			return nil, err
		}
		for _, groupID := range groupIDs {
			members, known := groups[groupID]
			if !known && teamID == "" {
				d.warnOfUnknown(groupID)
			}
			if slices.Contains(members, userID) && !slices.Contains(joined, groupID) {
				joined = append(joined, groupID)
			}
		}
	}
	return joined, nil
}

func (d *directory) warnOfUnknown(groupID string) {
	if _, warned := d.warned.LoadOrStore(groupID, true); !warned {
		d.log.Warn("Slack has no such user group: check slack_group in the policy", "group", groupID)
	}
}

func (d *directory) askUser(ctx context.Context, userID string) (*slack.User, error) {
	client, err := d.api.client()
	if err != nil {
		return nil, err
	}
	user, err := client.GetUserInfoContext(ctx, userID)
	switch code := errorCode(err); {
	case code == "user_not_found", code == "user_not_visible":
		return nil, nil
	case err != nil:
		return nil, classify(userInfo, err)
	case user.ID == "":
		return nil, classify(userInfo, errEmptyReply)
	}
	return user, nil
}

// askGroups reads all the groups in one call, since Slack allows only about twenty such calls a minute.
func (d *directory) askGroups(ctx context.Context, teamID string) (userGroups, error) {
	client, err := d.api.client()
	if err != nil {
		return nil, err
	}
	listed, err := client.GetUserGroupsContext(ctx,
		slack.GetUserGroupsOptionIncludeUsers(true), slack.GetUserGroupsOptionTeamID(teamID))
	switch {
	case err != nil:
		return nil, classify(listGroups, err)
	case listed == nil:
		return nil, classify(listGroups, errEmptyReply)
	}
	groups := make(userGroups, len(listed))
	for _, group := range listed {
		groups[group.ID] = group.Users
	}
	return groups, nil
}
