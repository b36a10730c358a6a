package slacktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Method is something that the app can call.
type Method string

// The methods.
const (
	AuthTest       Method = "auth.test"
	OpenConnection Method = "apps.connections.open"
	PostMessage    Method = "chat.postMessage"
	UpdateMessage  Method = "chat.update"
	PostEphemeral  Method = "chat.postEphemeral"
	History        Method = "conversations.history"
	ChannelInfo    Method = "conversations.info"
	OpenDirect     Method = "conversations.open"
	UserInfo       Method = "users.info"
	ListGroups     Method = "usergroups.list"
	OpenView       Method = "views.open"
	PublishView    Method = "views.publish"
	GetUploadURL   Method = "files.getUploadURLExternal"
	CompleteUpload Method = "files.completeUploadExternal"
	UploadFile     Method = "upload_url"   // a post of a file's content
	ResponseURL    Method = "response_url" // a post to any response_url
)

// endpoint describes a method of the Web API.
type endpoint struct {
	token      string
	scope      string
	takesJSON  bool // Slack ignores a JSON body on most methods that only read
	perMinute  int
	perChannel bool                                     // the limit is for each channel, and allows no burst
	handle     func(*Server, params) (object, *refusal) // runs under the lock
}

var endpoints = map[Method]endpoint{
	AuthTest:       {token: BotToken, takesJSON: true, perMinute: 300, handle: (*Server).authTest},
	OpenConnection: {token: AppToken, takesJSON: true, perMinute: 50, handle: (*Server).openConnection},
	PostMessage: {
		token: BotToken, scope: "chat:write", takesJSON: true, perMinute: 60, perChannel: true,
		handle: (*Server).postMessage,
	},
	UpdateMessage: {
		token: BotToken, scope: "chat:write", takesJSON: true, perMinute: 50, handle: (*Server).updateMessage,
	},
	PostEphemeral: {
		token: BotToken, scope: "chat:write", takesJSON: true, perMinute: 100, handle: (*Server).postEphemeral,
	},
	History:      {token: BotToken, scope: "channels:history", perMinute: 50, handle: (*Server).history},
	ChannelInfo:  {token: BotToken, scope: "channels:read", perMinute: 50, handle: (*Server).channelInfo},
	OpenDirect:   {token: BotToken, scope: "im:write", takesJSON: true, perMinute: 50, handle: (*Server).openDirect},
	UserInfo:     {token: BotToken, scope: "users:read", perMinute: 100, handle: (*Server).usersInfo},
	ListGroups:   {token: BotToken, scope: "usergroups:read", perMinute: 20, handle: (*Server).listGroups},
	OpenView:     {token: BotToken, takesJSON: true, perMinute: 100, handle: (*Server).openView},
	PublishView:  {token: BotToken, takesJSON: true, perMinute: 100, handle: (*Server).publishView},
	GetUploadURL: {token: BotToken, scope: "files:write", perMinute: 100, handle: (*Server).getUploadURL},
	CompleteUpload: {
		token: BotToken, scope: "files:write", takesJSON: true, perMinute: 100, handle: (*Server).completeUpload,
	},
}

// params holds a call's arguments as a form would: whatever is not a string is JSON.
type params map[string]string

func (p params) isTrue(name string) bool  { return p[name] == "true" || p[name] == "1" }
func (p params) isFalse(name string) bool { return p[name] == "false" || p[name] == "0" }

// refusal is an answer of {"ok": false}.
type refusal struct {
	code   string
	needed string // the missing scope
	broken string // the rule that the app broke, if it is to blame
}

// refuse turns a call down for a reason that the app could not have known.
func refuse(code string) *refusal { return &refusal{code: code} }

// violation turns down a call that the app should never have made.
func violation(code, format string, args ...any) *refusal {
	return &refusal{code: code, broken: fmt.Sprintf(format, args...)}
}

// reply is an HTTP response.
type reply struct {
	status     int
	retryAfter time.Duration
	scopes     []string // of the token that was used
	body       []byte
}

func (r reply) write(w http.ResponseWriter) {
	if r.retryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(r.retryAfter.Seconds()))))
	}
	if r.scopes != nil {
		w.Header().Set("X-OAuth-Scopes", strings.Join(r.scopes, ","))
	}
	if json.Valid(r.body) {
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
	}
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body) // the app may hang up
}

func (r *refusal) reply() reply {
	body := object{"ok": false, "error": r.code}
	if r.needed != "" {
		body["needed"] = r.needed
	}
	if r.broken != "" {
		body["response_metadata"] = object{"messages": []string{"[ERROR] " + r.broken}}
	}
	return reply{status: http.StatusOK, body: body.encode()}
}

func throttled(retryAfter time.Duration) reply {
	return reply{status: http.StatusTooManyRequests, retryAfter: retryAfter, body: refuse("ratelimited").reply().body}
}

func (s *Server) serveMethod(w http.ResponseWriter, r *http.Request) {
	m := Method(r.PathValue("method"))
	p, err := readParams(r)
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !sentJSON(r) {
		token = cmp.Or(token, p["token"])
		delete(p, "token")
	}

	s.serveCall(w, r, m, p, func() reply {
		e, known := endpoints[m]
		switch {
		case !known:
			return s.refused(m, violation("unknown_method", "no such method"))
		case err != nil:
			return s.refused(m, violation("invalid_arguments", "unreadable body: %v", err))
		case sentJSON(r) && !e.takesJSON:
			return s.refused(m, violation("invalid_arguments", "the method takes only a form"))
		}
		return s.call(m, e, token, p)
	})
}

func (s *Server) call(m Method, e endpoint, token string, p params) reply {
	if m == History && isDirect(p["channel"]) {
		e.scope = "im:history"
	}
	if refused := s.authorize(e, token); refused != nil {
		return refused.reply()
	}
	if delay := s.overLimit(m, e, p); delay > 0 {
		return throttled(delay)
	}
	result, refused := e.handle(s, p)
	if refused != nil {
		return s.refused(m, refused)
	}
	result["ok"] = true
	return reply{status: http.StatusOK, scopes: s.scopes, body: result.encode()}
}

func (s *Server) refused(m Method, r *refusal) reply {
	if r.broken != "" {
		s.record.Violate("%s: %s: %s", m, r.code, r.broken)
	}
	return r.reply()
}

func (s *Server) authorize(e endpoint, token string) *refusal {
	switch {
	case token == "":
		return refuse("not_authed")
	case token != BotToken && token != AppToken:
		return refuse("invalid_auth")
	case token != e.token:
		return refuse("not_allowed_token_type")
	case e.scope != "" && !slices.Contains(s.scopes, e.scope):
		return &refusal{code: "missing_scope", needed: e.scope}
	default:
		return nil
	}
}

func sentJSON(r *http.Request) bool {
	return strings.HasPrefix(r.Header.Get("Content-Type"), "application/json")
}

// readParams aborts the request if the app died while sending it, which breaks no rule.
func readParams(r *http.Request) (params, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	if sentJSON(r) && len(body) > 0 {
		return jsonParams(body)
	}
	p := params{}
	form, err := url.ParseQuery(r.URL.RawQuery + "&" + string(body))
	for name := range form {
		p[name] = form.Get(name)
	}
	return p, err
}

func jsonParams(body []byte) (params, error) {
	p := params{}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(body, &fields); err != nil {
		return params{"body": string(body)}, err
	}
	for name, value := range fields {
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		p[name] = text
	}
	return p, nil
}
