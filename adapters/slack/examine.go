package slack

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/jonboulle/clockwork"
	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

// neededScopes are those of the manifests that every policy needs.
var neededScopes = []string{
	"chat:write", "files:write", "commands", "users:read", "usergroups:read",
	"channels:read", "groups:read", "channels:history", "groups:history",
}

var _ bot.Examiner = (*Adapter)(nil)

// Examine checks the credentials and scopes and, if the bot token works, everything in the inventory.
func (a *Adapter) Examine(ctx context.Context, inventory policy.Inventory) []bot.Finding {
	const tokenKey = "slack.bot_token"
	transport := a.examineTransport(ctx)
	client, err := a.api.client()
	if err != nil {
		return []bot.Finding{unreadable(tokenKey, err), transport}
	}
	auth, err := authenticate(ctx, client)
	if err != nil {
		return []bot.Finding{about(tokenKey, failure(authTest, err)), transport}
	}
	signedInAs := "the bot " + cmp.Or(auth.User, auth.UserID) + " in " + cmp.Or(auth.Team, auth.TeamID)
	findings := []bot.Finding{
		{Subject: tokenKey, Seen: signedInAs},
		transport,
		about(tokenKey+" scopes", examineScopes(auth.Header.Get("X-OAuth-Scopes"), inventory)),
	}

	e := examination{client: client, directory: a.directory, clock: a.clock, self: identityOf(auth)}
	return slices.Concat(findings,
		e.each(ctx, inventory.Channels, channelInfo, e.channel),
		e.each(ctx, inventory.People, userInfo, e.person),
		e.each(ctx, inventory.Groups, listGroups, e.group),
		[]bot.Finding{about("Slack's file uploads", a.examineUploads(ctx, client))},
	)
}

// examineTransport asks for a socket's address and never dials it, since a socket would be handed clicks.
func (a *Adapter) examineTransport(ctx context.Context) bot.Finding {
	const appTokenKey, secretKey = "slack.app_token", "slack.signing_secret"
	if a.link == nil {
		if _, err := a.readSigningSecret(); err != nil {
			return unreadable(secretKey, err)
		}
		return bot.Finding{Subject: secretKey, Seen: "set; only a request from Slack can show that it is right"}
	}
	token, err := a.link.appToken()
	if err != nil {
		return unreadable(appTokenKey, err)
	}
	if _, _, err := a.api.appClient(token).StartSocketModeContext(ctx); err != nil {
		return about(appTokenKey, failure(openConnection, classify(openConnection, err)))
	}
	return bot.Finding{Subject: appTokenKey, Seen: "accepted for Socket Mode"}
}

// examineUploads asks for the address of an upload and sends nothing to it, so no file comes to exist.
func (a *Adapter) examineUploads(ctx context.Context, client *slack.Client) bot.Finding {
	_, err := a.requestUploadURL(ctx, client, card.File{Name: "proposal.txt", Data: []byte("?")})
	if err == nil {
		return bot.Finding{Seen: "a small text file is allowed; limits on other kinds and sizes show only at an upload"}
	}
	if errorCode(err) == "missing_scope" { // which is a finding of its own
		return bot.Finding{Seen: "not checked without the scope files:write"}
	}
	finding := failure(getUploadURL, err)
	if errorCode(err) != "" {
		finding.Seen += ", so a card that needs files can be approved only in the console"
	}
	return finding
}

func examineScopes(header string, inventory policy.Inventory) bot.Finding {
	if header == "" {
		return bot.Finding{Seen: "not checked: Slack's answer does not list them"}
	}
	granted := strings.Split(strings.ReplaceAll(header, " ", ""), ",")
	needed := slices.Clone(neededScopes)
	if inventory.DirectMessages {
		needed = append(needed, directScopes...)
	}
	missing := slices.DeleteFunc(needed, func(scope string) bool {
		return slices.Contains(granted, scope)
	})
	if len(missing) > 0 {
		return bot.Finding{
			Seen: "missing " + strings.Join(missing, ", "),
			Fix:  "add them under OAuth & Permissions, and reinstall the app",
		}
	}
	return bot.Finding{Seen: "all granted"}
}

// examination checks what a policy names.
type examination struct {
	client    *slack.Client
	directory *directory
	clock     clockwork.Clock
	self      identity
}

// check looks one id up. Its finding has no subject yet.
type check func(ctx context.Context, id string) (bot.Finding, error)

func (e examination) each(ctx context.Context, references []policy.Reference, via method, look check) []bot.Finding {
	findings := make([]bot.Finding, len(references))
	for i, reference := range references {
		finding, err := e.retryIfThrottled(ctx, reference.ID, look)
		if err != nil {
			finding = failure(via, err)
		}
		findings[i] = about(reference.Key, finding)
	}
	return findings
}

// retryIfThrottled waits out one rate limit, which a policy of many people or groups is bound to meet.
func (e examination) retryIfThrottled(ctx context.Context, id string, look check) (bot.Finding, error) {
	finding, err := look(ctx, id)
	throttled, ok := errors.AsType[*bot.ThrottledError](err)
	if !ok {
		return finding, err
	}
	select {
	case <-e.clock.After(throttled.RetryAfter):
		return look(ctx, id)
	case <-ctx.Done():
		return finding, err
	}
}

func (e examination) channel(ctx context.Context, id string) (bot.Finding, error) {
	channel, err := e.client.GetConversationInfoContext(ctx, &slack.GetConversationInfoInput{ChannelID: id})
	if err != nil {
		return bot.Finding{}, classify(channelInfo, err)
	}
	name := "#" + channel.Name
	if channel.IsExtShared || channel.IsPendingExtShared {
		name += " (shared with outsiders, who can read its cards)"
	}
	switch {
	case channel.IsArchived:
		return bot.Finding{Seen: name + " is archived", Fix: unarchiveChannel}, nil
	case !channel.IsMember:
		return bot.Finding{Seen: "the bot is not in " + name, Fix: inviteBot}, nil
	default:
		return bot.Finding{Seen: name}, nil
	}
}

func (e examination) person(ctx context.Context, id string) (bot.Finding, error) {
	user, err := e.directory.askUser(ctx, id)
	if err != nil {
		return bot.Finding{}, err
	}
	if user == nil {
		return bot.Finding{
			Seen: "Slack knows no user " + id,
			Fix:  `take the id from "Copy member ID" in their profile`,
		}, nil
	}
	status := standing(e.self, user)
	return bot.Finding{Seen: nameOf(user) + " (" + string(status) + ")", Fix: standingFixes[status]}, nil
}

var standingFixes = map[policy.Standing]string{
	policy.Bot:         "name a person's account: a bot never decides",
	policy.Deactivated: "reactivate the account, or take it out of the policy",
	policy.Outsider:    "have them join the workspace, or take them out of the policy",
}

func (e examination) group(ctx context.Context, id string) (bot.Finding, error) {
	if e.self.orgWide() {
		const seen = "not checked: in an organization, a group is looked up in the workspaces of whoever clicks"
		return bot.Finding{Seen: seen}, nil
	}
	groups, err := e.directory.groups.Get(ctx, "")
	if err != nil {
		return bot.Finding{}, err
	}
	switch members, known := groups[id]; {
	case !known:
		return bot.Finding{
			Seen: "Slack has no enabled user group " + id,
			Fix:  "name the user group by its id, which starts with S, and enable it in Slack",
		}, nil
	case len(members) == 0:
		return bot.Finding{Seen: "the user group is empty", Fix: "add people to it in Slack"}, nil
	default:
		return bot.Finding{Seen: english.Plural(len(members), "member", "")}, nil
	}
}

func about(subject string, finding bot.Finding) bot.Finding {
	finding.Subject = subject
	return finding
}

func unreadable(key string, err error) bot.Finding {
	return bot.Finding{Subject: key, Seen: err.Error(), Fix: "set " + key + " to a value that can be read"}
}

func failure(m method, err error) bot.Finding {
	const tryAgain = "try again; if it lasts, check that this machine can reach Slack, and slack.api_url if it is set"
	if answer, ok := errors.AsType[slack.SlackErrorResponse](err); ok {
		return bot.Finding{Seen: "Slack answers " + answer.Err, Fix: cmp.Or(fix(m, answer), tryAgain)}
	}
	return bot.Finding{Seen: err.Error(), Fix: tryAgain}
}
