package discordtest

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/countersign-bot/countersign/adapters/internal/chattest"
)

// Method is something that the app can call.
type Method string

// The methods.
const (
	AuthTest         Method = "get current user"
	OpenConnection   Method = "get gateway" // any connection's first step: /gateway/bot, or a session's own address
	PostMessage      Method = "create message"
	UpdateMessage    Method = "edit message"
	UploadFile       Method = "edit message with files" // multipart; no call of UpdateMessage
	ApplicationInfo  Method = "get current application"
	GuildInfo        Method = "get guild"
	ChannelInfo      Method = "get channel"
	OpenDirect       Method = "create DM"
	ListCommands     Method = "get guild commands"
	History          Method = "get messages"
	UserInfo         Method = "get guild member"
	RegisterCommands Method = "overwrite guild commands"
	Callback         Method = "create interaction response" // by route; an inline answer is no call
	FollowUp         Method = "create follow-up message"
	EditOriginal     Method = "edit original response"
)

// versions are those of the API and the Gateway that Discord serves.
var versions = []string{"9", "10"}

// call is a request whose body has been read.
type call struct {
	*http.Request
	body    []byte          // the JSON
	uploads map[string]File // by the name of their part; nil unless the request is multipart
}

// endpoint is a route of the REST API.
type endpoint struct {
	method     Method
	verb, path string
	needsToken bool
	carryOut   func(call) reply // under the lock
}

func (s *Server) routes() http.Handler {
	const webhook = "/webhooks/{application}/{token}"
	routes := http.NewServeMux()
	for _, e := range []endpoint{
		{AuthTest, "GET", "/users/@me", true, s.currentUser},
		{OpenConnection, "GET", "/gateway", false, s.gatewayAddress},
		{OpenConnection, "GET", "/gateway/bot", true, s.gatewayAddressAndBudget},
		{PostMessage, "POST", "/channels/{channel}/messages", true, s.postMessage},
		{UpdateMessage, "PATCH", "/channels/{channel}/messages/{message}", true, s.updateMessage},
		{OpenDirect, "POST", "/users/@me/channels", true, s.openDirect},
		{ApplicationInfo, "GET", "/applications/@me", true, s.currentApplication},
		{GuildInfo, "GET", "/guilds/{guild}", true, s.guildInfo},
		{ChannelInfo, "GET", "/channels/{channel}", true, s.channelInfo},
		{ListCommands, "GET", "/applications/{application}/guilds/{guild}/commands", true, s.listCommands},
		{History, "GET", "/channels/{channel}/messages", true, s.history},
		{UserInfo, "GET", "/guilds/{guild}/members/{user}", true, s.guildMember},
		{RegisterCommands, "PUT", "/applications/{application}/guilds/{guild}/commands", true, s.registerCommands},
		{Callback, "POST", "/interactions/{id}/{token}/callback", false, s.callback},
		{FollowUp, "POST", webhook, false, s.followUp},
		{EditOriginal, "PATCH", webhook + "/messages/@original", false, s.editOriginal},
	} {
		for _, version := range versions {
			handler := func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, e) }
			routes.HandleFunc(e.verb+" /api/v"+version+e.path, handler)
		}
	}
	routes.HandleFunc("GET "+socketPath, s.serveSocket)
	routes.HandleFunc("GET "+resumePath, func(w http.ResponseWriter, r *http.Request) {
		s.arrive(OpenConnection, call{Request: r}).Serve(w, r, func() chattest.Reply {
			return func(w http.ResponseWriter) { s.serveSocket(w, r) }
		})
	})
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		defer s.lock.Edit()()
		s.record.Violate("there is no route %s %s", r.Method, r.URL.Path)
		refuse(http.StatusNotFound, 0, "404: Not Found").write(w)
	})
	return routes
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, e endpoint) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the app has hung up
	}
	c := call{Request: r, body: body}
	if err := c.unpack(); err != nil {
		defer s.lock.Edit()()
		s.record.Violate("%s: %v", e.method, err)
		invalidBody(err).write(w)
		return
	}
	if e.method == UpdateMessage && c.uploads != nil {
		e.method = UploadFile
	}
	s.arrive(e.method, c).Serve(w, r, func() chattest.Reply {
		if e.method == FollowUp || e.method == EditOriginal {
			s.awaitInlineAnswer(c.PathValue("token"))
		}
		answer, admitted := s.admit(e, c)
		defer s.lock.Edit()()
		if admitted {
			answer = s.throttle(e, c)
		}
		if answer.violation != "" {
			s.record.Violate("%s: %s", e.method, answer.violation)
		}
		return answer.write
	})
}

// admit makes the checks that need no state.
func (s *Server) admit(e endpoint, c call) (refusal reply, admitted bool) {
	token, isBot := strings.CutPrefix(c.Header.Get("Authorization"), "Bot ")
	switch {
	case !strings.HasPrefix(c.UserAgent(), "DiscordBot ("):
		refusal := refuse(http.StatusForbidden, 40333, "internal network error")
		return refusal.blame("the User-Agent must be DiscordBot (url, version)"), false
	case e.needsToken && !isBot:
		return unauthorized.blame(`the Authorization header must begin with "Bot "`), false
	case e.needsToken && token != BotToken:
		return unauthorized, false
	case e.verb != http.MethodGet && e.method != UploadFile &&
		!strings.HasPrefix(c.Header.Get("Content-Type"), "application/json"):
		return invalidBody(errNotJSON), false
	}
	if err := s.schemas.check(e.method, c.body); err != nil {
		return invalidBody(err), false
	}
	return reply{}, true
}

// reply is the answer to a call.
type reply struct {
	status    int
	header    http.Header
	body      any    // nil for none
	violation string // the rule that the call broke, if any
}

var (
	unauthorized       = refuse(http.StatusUnauthorized, 0, "401: Unauthorized")
	unknownChannel     = refuse(http.StatusNotFound, 10003, "Unknown Channel")
	unknownGuild       = refuse(http.StatusNotFound, 10004, "Unknown Guild")
	unknownMember      = refuse(http.StatusNotFound, 10007, "Unknown Member")
	unknownMessage     = refuse(http.StatusNotFound, 10008, "Unknown Message")
	unknownWebhook     = refuse(http.StatusNotFound, 10015, "Unknown Webhook")
	unknownInteraction = refuse(http.StatusNotFound, 10062, "Unknown interaction")
	alreadyAnswered    = refuse(http.StatusBadRequest, 40060, "Interaction has already been acknowledged.")
	missingAccess      = refuse(http.StatusForbidden, 50001, "Missing Access")
	missingPermissions = refuse(http.StatusForbidden, 50013, "Missing Permissions")
	anotherAuthor      = refuse(http.StatusForbidden, 50005, "Cannot edit a message authored by another user")
	emptyMessage       = refuse(http.StatusBadRequest, 50006, "Cannot send an empty message")
	expiredToken       = refuse(http.StatusUnauthorized, 50027, "Invalid Webhook Token")
)

func ok(body any) reply { return reply{status: http.StatusOK, body: body} }

func refuse(status, code int, message string) reply {
	return reply{status: status, body: object{"code": code, "message": message}}
}

func invalidBody(err error) reply {
	tree := object{"_errors": []object{{"code": "BASE_TYPE_INVALID", "message": err.Error()}}}
	body := object{"code": 50035, "message": "Invalid Form Body", "errors": tree}
	return reply{status: http.StatusBadRequest, body: body}.blame("%v", err)
}

// blame makes a refusal the app's own fault.
func (r reply) blame(format string, args ...any) reply {
	r.violation = fmt.Sprintf(format, args...)
	return r
}

func (r reply) refused() bool { return r.status >= http.StatusBadRequest }

func (r reply) write(w http.ResponseWriter) {
	maps.Copy(w.Header(), r.header)
	if r.body == nil {
		w.WriteHeader(r.status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_, _ = w.Write(encode(r.body))
}
