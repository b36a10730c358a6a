package slack

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/chatkit"
)

// method names a call to Slack.
type method string

const (
	authTest       method = "auth.test"
	openConnection method = "apps.connections.open"
	postMessage    method = "chat.postMessage"
	updateMessage  method = "chat.update"
	postEphemeral  method = "chat.postEphemeral"
	readHistory    method = "conversations.history"
	channelInfo    method = "conversations.info"
	openDirect     method = "conversations.open"
	userInfo       method = "users.info"
	listGroups     method = "usergroups.list"
	openView       method = "views.open"
	publishView    method = "views.publish"
	getUploadURL   method = "files.getUploadURLExternal"
	uploadFile     method = "upload_url"
	completeUpload method = "files.completeUploadExternal"
	respond        method = "response_url"
)

// shortestThrottle stands in when Slack asks for a pause without saying how long.
const shortestThrottle = time.Second

// errEmptyReply marks a reply without an error and without an answer, which slack-go counts as success.
var errEmptyReply = errors.New("the reply holds no answer")

// classify turns the failure of a call into an error of [bot.Messenger]. Whatever it cannot prove to have
// had no effect stays unknown.
func classify(m method, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("call to Slack's %s: %w", m, meaning(m, chatkit.Transport(err)))
}

func meaning(m method, err error) error {
	if limited, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return &bot.ThrottledError{RetryAfter: max(limited.RetryAfter, shortestThrottle)}
	}
	if answer, ok := errors.AsType[slack.SlackErrorResponse](err); ok {
		return meaningOfCode(m, answer)
	}
	status, hasStatus := errors.AsType[slack.StatusCodeError](err)
	switch {
	case hasStatus && status.Code == http.StatusTooManyRequests:
		return &bot.ThrottledError{RetryAfter: shortestThrottle}
	case hasStatus && status.Code < http.StatusInternalServerError:
		return fmt.Errorf("%w: %w", bot.ErrRefused, err)
	default:
		return err
	}
}

func meaningOfCode(m method, answer slack.SlackErrorResponse) error {
	switch answer.Err {
	case "ratelimited", "rate_limited":
		return &bot.ThrottledError{RetryAfter: shortestThrottle}
	case "internal_error", "fatal_error": // Slack says that these may have partly succeeded
		return answer
	case "service_unavailable", "request_timeout", "team_added_to_org", "external_channel_migrating":
		return fmt.Errorf("%w: %w", bot.ErrUnreachable, answer) // these pass by themselves
	case "message_not_found":
		return bot.ErrMessageGone
	}
	if advice := fix(m, answer); advice != "" {
		return fmt.Errorf("%w: %w: %s", bot.ErrRefused, answer, advice)
	}
	return fmt.Errorf("%w: %w", bot.ErrRefused, answer)
}

const (
	inviteBot        = "invite the bot to the channel"
	unarchiveChannel = "unarchive the channel, or name another in the policy"
)

// fix says what an operator can do about a refusal, or failing that what Slack added to its code.
func fix(m method, answer slack.SlackErrorResponse) string {
	switch answer.Err {
	case "not_in_channel":
		return inviteBot
	case "channel_not_found":
		return "check the channel's id in the policy, and invite the bot if the channel is private"
	case "is_archived", "is_inactive":
		return unarchiveChannel
	case "restricted_action", "restricted_action_read_only_channel":
		return "let the bot post in the channel's posting permissions"
	case "edit_window_closed":
		return "allow messages to be edited for longer in the workspace's settings"
	case "file_uploads_disabled", "file_uploads_except_images_disabled",
		"file_type_not_allowed", "file_upload_size_restricted":
		return "allow such files in the workspace's settings"
	case "storage_limit_reached":
		return "free some of the workspace's file storage"
	case "missing_scope":
		return "grant the app the scope " + answer.Needed + " and reinstall it"
	case "messages_tab_disabled":
		return "turn the Messages tab on under App Home in the app's settings"
	case "user_not_found", "user_not_visible", "user_disabled", "cannot_dm_bot":
		return "check the person's Slack account, and its id in the policy"
	case "not_enabled":
		return "turn the Home tab on under App Home in the app's settings"
	case "plan_upgrade_required":
		return "user groups need a paid Slack plan: list the group's members in the policy instead"
	case "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "not_allowed_token_type":
		if m == openConnection {
			return "set slack.app_token to a valid app-level token (xapp-)"
		}
		return "set slack.bot_token to a valid bot token (xoxb-)"
	default:
		return strings.Join(answer.ResponseMetadata.Messages, "; ")
	}
}

// errorCode returns the code with which Slack refused a call, or "".
func errorCode(err error) string {
	answer, _ := errors.AsType[slack.SlackErrorResponse](err)
	return answer.Err
}
