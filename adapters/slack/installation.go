package slack

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/slack-go/slack"
)

// identity says whose bot we are.
type identity struct {
	teamID       string
	enterpriseID string // empty outside Enterprise Grid
	botID        string
}

// orgWide reports whether the app is installed in a whole Grid organization, and not in one workspace.
func (i identity) orgWide() bool { return i.teamID == i.enterpriseID }

// includes reports whether the user belongs where the app is installed. On Grid a colleague's main workspace may
// be another one, so a different team id does not make them an outsider.
func (i identity) includes(user *slack.User) bool {
	if user.TeamID == i.teamID {
		return true
	}
	sameOrganization := i.enterpriseID != "" && user.Enterprise.EnterpriseID == i.enterpriseID
	return sameOrganization && (i.orgWide() || slices.Contains(user.Enterprise.Teams, i.teamID))
}

// excludes reports whether a delivery from a user of that team and organization proves that they belong
// elsewhere. Within Grid, only the user's profile can settle it.
func (i identity) excludes(teamID, enterpriseID string) bool {
	if teamID == "" || teamID == i.teamID {
		return false
	}
	return i.enterpriseID == "" || (enterpriseID != "" && enterpriseID != i.enterpriseID)
}

// installation learns our identity once, for whoever needs it first.
type installation struct {
	api     *webAPI
	learned atomic.Pointer[identity]
}

func (i *installation) known() (identity, bool) {
	if self := i.learned.Load(); self != nil {
		return *self, true
	}
	return identity{}, false
}

func (i *installation) get(ctx context.Context) (identity, error) {
	if self, known := i.known(); known {
		return self, nil
	}
	client, err := i.api.client()
	if err != nil {
		return identity{}, err
	}
	reply, err := authenticate(ctx, client)
	if err != nil {
		return identity{}, err
	}
	self := identityOf(reply)
	i.learned.Store(&self)
	return self, nil
}

func authenticate(ctx context.Context, client *slack.Client) (*slack.AuthTestResponse, error) {
	reply, err := client.AuthTestContext(ctx)
	switch {
	case err != nil:
		return nil, classify(authTest, err)
	case reply.TeamID == "":
		return nil, classify(authTest, errEmptyReply)
	case reply.BotID == "": // a person's token, whose posts could not be told from theirs
		return nil, classify(authTest, slack.SlackErrorResponse{Err: "not_allowed_token_type"})
	}
	return reply, nil
}

func identityOf(reply *slack.AuthTestResponse) identity {
	return identity{teamID: reply.TeamID, enterpriseID: reply.EnterpriseID, botID: reply.BotID}
}
