package settings

import (
	"errors"
	"maps"
	"net"
	"net/mail"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/adapters/notifier"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// SMTP is the section `smtp`.
type SMTP struct {
	URL      MailURL     `yaml:"url"`
	From     string      `yaml:"from"`
	Username string      `yaml:"username"`
	Password *Credential `yaml:"password"`
	At       yamlfile.Place
}

// MailURL is the address of a mail server.
type MailURL struct{ url.URL }

// UnmarshalText never quotes the text, which may hold a password.
func (u *MailURL) UnmarshalText(text []byte) error {
	parsed, err := url.Parse(string(text))
	switch {
	case err == nil && parsed.User != nil:
		return errors.New("must not hold a user name or password; they go in `username` and `password`")
	case err != nil, parsed.Scheme != "smtp" && parsed.Scheme != "smtps", parsed.Hostname() == "",
		!isAddress(parsed.Host), strings.Trim(parsed.Path, "/")+parsed.RawQuery+parsed.Fragment != "":
		return errors.New("must be smtp://HOST:PORT or smtps://HOST:PORT")
	default:
		u.URL = *parsed
		return nil
	}
}

// OnLoopback reports whether the server is on this host, and so needs no TLS.
func (u *MailURL) OnLoopback() bool { return isLoopback(u.Hostname()) }

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// Notifier is an entry of `notifiers`.
type Notifier struct {
	URL     *URL                   `yaml:"url"`
	Secret  *Credential            `yaml:"secret"`
	Headers map[string]*Credential `yaml:"headers"`
	JSON    yamlfile.Place         `yaml:"json"`
	At      yamlfile.Place

	// Template is `json` as a value, or nil.
	Template any
}

var notifierName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$`)

func (s *Settings) checkNotices() {
	if s.SMTP != nil {
		s.SMTP.check()
	}
	for name, n := range s.Notifiers {
		switch {
		case name == policy.ByMail:
			n.At.Faultf("%q stands for the mail server in `notify`; give the notifier another name", name)
		case !notifierName.MatchString(string(name)):
			n.At.Faultf("%q is not a valid name: use up to 100 letters, digits, dots, dashes and underscores", name)
		}
		n.check()
	}
}

func (s *SMTP) check() {
	s.At.Require("url", "from")
	if _, err := mail.ParseAddress(s.From); err != nil && s.From != "" {
		s.At.Key("from").Faultf("must be one e-mail address, such as Countersign <approvals@example.com>")
	}
	if s.Username != "" || s.Password != nil {
		s.At.Require("username", "password")
	}
}

func (n *Notifier) check() {
	n.At.Require("url")
	if n.URL != nil && n.URL.Scheme != "https" && !isLoopback(n.URL.Hostname()) {
		n.At.Key("url").Faultf("must start with https://, unless the notifier is on this host")
	}
	if n.Secret != nil {
		n.Secret.require(checkSecret)
	}
	checkHeaders(n.Headers)
	if n.JSON.Exists() {
		n.Template = readTemplate(n.JSON)
	}
}

// readTemplate returns the value at the place, and checks the placeholders in its strings.
func readTemplate(root yamlfile.Place) any {
	var check func(at yamlfile.Place, value any)
	check = func(at yamlfile.Place, value any) {
		switch node := value.(type) {
		case string:
			if err := notifier.CheckTemplate(node); err != nil {
				at.Faultf("%v", err)
			}
		case []any:
			for i, item := range at.Items() {
				check(item, node[i])
			}
		case map[string]any:
			for name, member := range node {
				check(at.Key(name), member)
			}
		}
	}
	if !root.IsMap() && !root.IsList() {
		root.Faultf(`must be the body as keys and values, such as {message: "{{ text }}"}`)
	}
	template := root.JSON()
	check(root, template)
	return template
}

// notifierNames lists what a group's `notify` can name.
func (s *Settings) notifierNames() []policy.NotifierName {
	names := slices.Collect(maps.Keys(s.Notifiers))
	if s.SMTP != nil {
		names = append(names, policy.ByMail)
	}
	return names
}
