package slack

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/jonboulle/clockwork"
	"github.com/slack-go/slack"
	"golang.org/x/sync/errgroup"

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

// directory asks Slack about people.
type directory struct {
	api    *webAPI
	log    *slog.Logger
	users  *recent.Answers[*slack.User] // nil for an account that Slack does not show us
	groups *recent.Answers[[]string]    // by "GROUP/TEAM"; the team is empty unless the install is org-wide
}

func newDirectory(api *webAPI, clock clockwork.Clock, log *slog.Logger) *directory {
	d := &directory{api: api, log: log}
	d.users = recent.New(clock, d.askUser)
	d.groups = recent.New(clock, d.askGroup)
	return d
}

func (d *directory) profile(ctx context.Context, self identity, userID string, groupIDs []string) (policy.Profile, error) {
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
	if profile.Standing != policy.Member && profile.Standing != policy.Guest {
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

// groupsOf asks about all the groups at once, since a click is waiting.
func (d *directory) groupsOf(ctx context.Context, userID string, groupIDs, teamIDs []string) ([]string, error) {
	joined := make([]string, len(groupIDs))
	lookups, ctx := errgroup.WithContext(ctx)
	for i, groupID := range groupIDs {
		lookups.Go(func() error {
			for _, teamID := range teamIDs {
				members, err := d.groups.Get(ctx, groupID+"/"+teamID)
				if err != nil {
					return err
				}
				if slices.Contains(members, userID) {
					joined[i] = groupID
					break
				}
			}
			return nil
		})
	}
	if err := lookups.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(joined, func(groupID string) bool { return groupID == "" }), nil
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

func (d *directory) askGroup(ctx context.Context, key string) ([]string, error) {
	client, err := d.api.client()
	if err != nil {
		return nil, err
	}
	groupID, teamID, _ := strings.Cut(key, "/")
	members, err := client.GetUserGroupMembersContext(ctx, groupID, slack.GetUserGroupMembersOptionTeamID(teamID))
	switch {
	case errorCode(err) == "no_such_subteam":
		// That is an answer, and must not lock out the people whom the policy lists in other ways.
		if teamID == "" {
			d.log.Warn("Slack has no such user group: check slack_group in the policy", "group", groupID)
		}
		return nil, nil
	case err != nil:
		return nil, classify(groupMembers, err)
	case members == nil:
		return nil, classify(groupMembers, errEmptyReply)
	}
	return members, nil
}
