package slacktest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Install says where the app is installed.
type Install int

// The places.
const (
	Workspace     Install = iota // a workspace on its own
	GridWorkspace                // one workspace of an Enterprise Grid organization
	GridOrg                      // a whole organization
)

// Kind is what sort of account a user has.
type Kind int

// The kinds.
const (
	Member Kind = iota
	Guest
	SingleChannelGuest
	Bot
	Deactivated
	Invited       // has not accepted yet
	Outsider      // of another company, in a Slack Connect channel
	GridColleague // at home in a sibling workspace, and a member of ours too
	GridNeighbor  // only in a sibling workspace
)

const (
	siblingTeamID       = "T0SIBLING"
	foreignTeamID       = "T0FOREIGN"
	foreignEnterpriseID = "E0FOREIGN"
)

// User is an account. Every user can see every channel.
type User struct {
	ID   string
	Name string // the id if empty
	Kind Kind
}

// SetInstall moves the app, which starts in a [Workspace]. Call it before the app signs in.
func (s *Server) SetInstall(install Install) {
	defer s.lock.Edit()()
	s.install = install
}

// SetScopes replaces the bot token's scopes, which at first allow every method.
func (s *Server) SetScopes(scopes ...string) {
	defer s.lock.Edit()()
	s.scopes = scopes
}

// SetUsers adds users, or changes those whose ids are known.
func (s *Server) SetUsers(users ...User) {
	defer s.lock.Edit()()
	for _, user := range users {
		user.Name = cmp.Or(user.Name, user.ID)
		s.users[user.ID] = user
	}
}

// SetGroup adds a user group, or replaces its members.
func (s *Server) SetGroup(groupID string, userIDs ...string) {
	defer s.lock.Edit()()
	s.groups[groupID] = append([]string{}, userIDs...)
}

func (u User) teamID() string {
	switch u.Kind {
	case Outsider:
		return foreignTeamID
	case GridColleague, GridNeighbor:
		return siblingTeamID
	default:
		return TeamID
	}
}

// installedTeamID is the organization's id when the app is installed in all of it.
func (s *Server) installedTeamID() string {
	if s.install == GridOrg {
		return EnterpriseID
	}
	return TeamID
}

func (s *Server) authTest(params) (object, *refusal) {
	reply := object{
		"team_id": s.installedTeamID(), "user_id": BotUserID, "bot_id": BotID,
		"is_enterprise_install": s.install == GridOrg,
	}
	if s.install != Workspace {
		reply["enterprise_id"] = EnterpriseID
	}
	return reply, nil
}

func (s *Server) usersInfo(p params) (object, *refusal) {
	user, known := s.users[p["user"]]
	if !known {
		return nil, refuse("user_not_found")
	}
	// As in Slack, is_stranger stays unset for an outsider who shares a channel with the app.
	info := object{
		"id":                  user.ID,
		"team_id":             user.teamID(),
		"name":                strings.ToLower(user.Name),
		"real_name":           user.Name,
		"profile":             object{"real_name": user.Name},
		"deleted":             user.Kind == Deactivated,
		"is_bot":              user.Kind == Bot,
		"is_invited_user":     user.Kind == Invited,
		"is_restricted":       user.Kind == Guest || user.Kind == SingleChannelGuest,
		"is_ultra_restricted": user.Kind == SingleChannelGuest,
	}
	if s.install != Workspace && user.Kind != Outsider {
		teams := []string{user.teamID()}
		if user.Kind == GridColleague {
			teams = append(teams, TeamID)
		}
		info["enterprise_user"] = object{"id": user.ID, "enterprise_id": EnterpriseID, "teams": teams}
	}
	return object{"user": info}, nil
}

func (s *Server) listGroups(p params) (object, *refusal) {
	if s.install == GridOrg && p["team_id"] == "" {
		return nil, violation("missing_argument", "an org-wide install must pass team_id")
	}
	groups := []object{}
	if s.install == GridOrg && p["team_id"] != TeamID {
		return object{"usergroups": groups}, nil
	}
	for _, id := range slices.Sorted(maps.Keys(s.groups)) {
		group := object{"id": id, "team_id": TeamID, "is_usergroup": true, "date_delete": 0}
		if p.isTrue("include_users") {
			group["users"] = s.groups[id]
		}
		groups = append(groups, group)
	}
	return object{"usergroups": groups}, nil
}
