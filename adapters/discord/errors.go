package discord

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/chatkit"
)

const (
	maxErrorBody = 64 << 10
	// defaultThrottle stands in when Discord asks for a pause without saying how long.
	defaultThrottle = time.Second

	fixBotToken = "set discord.bot_token to the token on the application's Bot page"
)

// statusError is an answer of Discord's other than success.
type statusError struct {
	status     int
	Code       int             `json:"code"`
	Message    string          `json:"message"`
	Faults     json.RawMessage `json:"errors"`
	RetryAfter float64         `json:"retry_after"` // seconds
}

func readStatusError(response *http.Response) *statusError {
	failure := &statusError{status: response.StatusCode}
	// The proxies in front of Discord answer in HTML, which leaves only the status and the header.
	failure.RetryAfter, _ = strconv.ParseFloat(response.Header.Get("Retry-After"), 64)
	_ = json.NewDecoder(io.LimitReader(response.Body, maxErrorBody)).Decode(failure)
	return failure
}

func (e *statusError) Error() string {
	if fix := e.fix(); fix != "" {
		return e.answer() + ": " + fix
	}
	return e.answer()
}

func (e *statusError) answer() string {
	text := fmt.Sprintf("HTTP %d %s", e.status, cmp.Or(e.Message, http.StatusText(e.status)))
	if e.Code != 0 {
		text += fmt.Sprintf(" (code %d)", e.Code)
	}
	return text
}

// Unwrap gives the answer its meaning for [bot.Messenger]. After a server's error the outcome stays unknown.
func (e *statusError) Unwrap() error {
	switch {
	case e.status == http.StatusTooManyRequests:
		retryAfter := time.Duration(e.RetryAfter * float64(time.Second))
		return &bot.ThrottledError{RetryAfter: cmp.Or(retryAfter, defaultThrottle)}
	case e.Code == discordgo.ErrCodeUnknownMessage:
		return bot.ErrMessageGone
	case e.status < http.StatusInternalServerError:
		return bot.ErrRefused
	default:
		return nil
	}
}

// fix says what an operator can do, or failing that what Discord added to its code.
func (e *statusError) fix() string {
	switch e.Code {
	case discordgo.ErrCodeUnknownChannel:
		return "check the channel's id in the policy"
	case discordgo.ErrCodeUnknownGuild:
		return "check discord.guild_id, and add the bot to that server"
	case discordgo.ErrCodeUnknownApplication:
		return "check discord.application_id"
	case discordgo.ErrCodeMissingAccess:
		return "add the bot to the server that discord.guild_id names, and let it view the channel"
	case discordgo.ErrCodeMissingPermissions:
		return fixPermissions(0)
	case discordgo.ErrCodeCannotSendMessagesToThisUser, errCodeNoMutualGuild:
		return "the person must be in the server, allow direct messages from its members, and not block the bot"
	case discordgo.ErrCodeUnknownInteraction:
		return "the answer took over three seconds, or another deployment shares the application"
	}
	if e.status == http.StatusUnauthorized {
		return fixBotToken
	}
	return string(e.Faults)
}

// classify turns the failure of a call into an error of [bot.Messenger]. Whatever it cannot prove to have
// had no effect stays unknown.
func classify(purpose string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s on Discord: %w", purpose, chatkit.Transport(err))
}

// errorCode returns the code with which Discord refused a call, or zero.
func errorCode(err error) int {
	if failure, ok := errors.AsType[*statusError](err); ok {
		return failure.Code
	}
	return 0
}
