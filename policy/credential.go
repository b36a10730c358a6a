package policy

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// An executor's headers, variables and address hold ordinary settings as well as credentials. This file tells
// them apart, by name and by shape.

const (
	// shortestRandom is the shortest value that can count as a credential just for looking random.
	shortestRandom = 8
	// longToken is the length from which weaker signs are enough to count a value as a credential.
	longToken = 20
)

var (
	// The next three match a name as [nameWords] writes it.
	credentialName = lazyRegexp(
		`(key|token|secret|password|passwd|passphrase|credentials?|cookie|signature)\b` +
			`|\b(auth|authorization|authentication|bearer|jwt|pass|pat|pin|pw|sig|session|access code)\b` +
			`|^code$|. pwd$`)
	// identifierName matches the name of an id. Ids often look random, but replies repeat them and need them shown.
	identifierName = lazyRegexp(
		`\b(id|account|subscription|tenant|org|organi[sz]ation|project|workspace|team|zone|` +
			`app|application|customer|merchant|sha|commit|revision|(project|space|partition|sort|public) key)s?$`)
	settingName = lazyRegexp(
		`\b(accept|agent|branch|bucket|channel|cluster|control|database|db|dir|directory|domain|email|enabled|` +
			`encoding|endpoint|env|environment|features?|file|flags|folder|format|home|host|lang|language|level|` +
			`locale|method|mode|model|name|namespace|options|origin|path|port|prefer|profile|provider|region|repo|` +
			`repository|root|schema|scopes?|server|service|stage|timeout|timezone|toolsets|ttl|type|tz|uri|url|` +
			`user|username|version)$`)

	authScheme = lazyRegexp(`(?i)^(bearer|basic|token|bot|api-?key|key|ssws|oauth) +(\S+)$`)
	// issuedToken matches the tokens of well-known issuers, by their prefixes.
	issuedToken = lazyRegexp(
		`^([sr]k[_-]|whsec_|tok_|secret_|gh[opsur]_|github_pat_|glpat-|xox[a-z]-|xapp-|AIza|eyJ|SG\.)[\w.+/=-]{12,}$` +
			`|PRIVATE KEY-----`)
	// wordLike is a word, a name in camel case or a number, as in "eu", "PaymentsApi", "oauth2" and "20240101".
	wordLike = lazyRegexp(
		`^(.{1,3}|\d{1,8}|([a-z]{1,15}|[A-Z]{1,15}|[a-z]{0,15}([A-Z][a-z]{2,15})+)\d{0,4}|v?\d+[a-z]+\d?)$`)
	// identifier is how ids are written: in one case, as a UUID is, or after a prefix, as in "acct_1Nv0FG".
	identifier  = lazyRegexp(`^([A-Z]{0,2}[a-z0-9-]+|[A-Z0-9-]+|[a-z]{1,8}[_-]\w+)$`)
	switchValue = lazyRegexp(
		`(?i)^(true|false|yes|off|none|default|enabled|disabled|required|basic|bearer|oauth2?)$`)
	filePath   = lazyRegexp(`^(~?/|\.\.?/|[A-Za-z]:\\)[^+=]*$`)
	assignment = lazyRegexp(`([A-Za-z][\w.-]*)="?([^\s;,&"=][^\s;,&"]*)`)
	pieces     = lazyRegexp(`[A-Za-z0-9]+`)
	camelHump  = lazyRegexp(`([a-z])([A-Z])`)
)

// nameWords writes X-Api-Key, API_KEY and apiKey alike, as words in lower case.
func nameWords(name string) string {
	words := pieces().FindAllString(camelHump().ReplaceAllString(name, "$1 $2"), -1)
	return strings.ToLower(strings.Join(words, " "))
}

func looksRandom(value string) bool {
	isOdd := func(piece string) bool { return !wordLike().MatchString(piece) }
	return len(value) >= shortestRandom && slices.ContainsFunc(pieces().FindAllString(value, -1), isOdd)
}

// isBareToken reports whether the value is long and random, and is no path, host name or sentence.
func isBareToken(value string) bool {
	return len(value) >= longToken && looksRandom(value) && !strings.ContainsAny(value, `/\. `)
}

// SettingCredentials returns the credentials in a header, a variable or a parameter of a query.
// An ordinary setting has none.
func SettingCredentials(name, value string) []string {
	credentials := credentialsInside(value)
	if isCredential(nameWords(name), value) {
		credentials = append(credentials, value)
		credentials = append(credentials, tokensIn(value)...)
	}
	return credentials
}

// credentialsInside looks into a value that has parts: an address, a JSON object, a cookie or a connection string.
func credentialsInside(value string) []string {
	if address, err := url.Parse(value); err == nil && address.Scheme != "" && address.Host != "" {
		return URLCredentials(address)
	}
	var credentials []string
	var members map[string]any
	if json.Unmarshal([]byte(value), &members) == nil {
		for name, member := range members {
			if text, isText := member.(string); isText {
				credentials = append(credentials, SettingCredentials(name, text)...)
			}
		}
		return credentials
	}
	for _, match := range assignment().FindAllStringSubmatch(value, -1) {
		credentials = append(credentials, SettingCredentials(match[1], match[2])...)
	}
	return credentials
}

func isCredential(name, value string) bool {
	switch {
	case authScheme().MatchString(value), issuedToken().MatchString(value):
		return true
	case len(value) < shortestWord, switchValue().MatchString(value):
		return false
	case strings.HasSuffix(name, "session id"), strings.HasSuffix(name, "secret id"):
		return true
	case identifierName().MatchString(name):
		return isBareToken(value) && !identifier().MatchString(value)
	case settingName().MatchString(name):
		return isBareToken(value)
	case credentialName().MatchString(name):
		namesKeyFile := strings.Contains(name, "credentials") && filePath().MatchString(value)
		return !namesKeyFile
	case filePath().MatchString(value), strings.Contains(value, "://"):
		return false
	default:
		return looksRandom(value) || len(value) >= longToken && !strings.ContainsAny(value, `/.,@ `)
	}
}

// tokensIn returns the parts of a value such as "Bearer TOKEN" that a reply may quote on their own: the token
// and, for Basic authentication, the password encoded in it.
func tokensIn(value string) []string {
	words := strings.Fields(value)
	if len(words) != 2 || !authScheme().MatchString(value) && !looksRandom(words[1]) {
		return nil
	}
	tokens := words[1:]
	if login, err := base64.StdEncoding.DecodeString(words[1]); err == nil && strings.EqualFold(words[0], "basic") {
		user, password, _ := strings.Cut(string(login), ":")
		tokens = append(tokens, loginCredentials(user, password)...)
	}
	return tokens
}

// loginCredentials returns the secret parts of a login. Some services take their key as the user name, with a
// dummy password.
func loginCredentials(user, password string) []string {
	var credentials []string
	if len(password) >= shortestWord {
		credentials = append(credentials, password)
	}
	if looksRandom(user) && len(password) < longToken || issuedToken().MatchString(user) {
		credentials = append(credentials, user)
	}
	return credentials
}

// URLCredentials returns the credentials in an address: in its login, its path and its query.
func URLCredentials(address *url.URL) []string {
	password, _ := address.User.Password()
	credentials := slices.Concat(loginCredentials(address.User.Username(), password), PathCredentials(address.Path))
	// url.ParseQuery would drop malformed parameters, which may still hold a credential.
	for parameter := range strings.SplitSeq(address.RawQuery, "&") {
		if unescaped, err := url.PathUnescape(parameter); err == nil {
			parameter = unescaped
		}
		name, value, named := strings.Cut(parameter, "=")
		if !named {
			name, value = "", name
		}
		credentials = append(credentials, SettingCredentials(name, value)...)
	}
	return credentials
}

// PathCredentials returns the segments of a URL's path that are credentials, as the end of a webhook's address is.
func PathCredentials(path string) []string {
	var credentials []string
	previous := ""
	for segment := range strings.SplitSeq(path, "/") {
		if isCredentialSegment(nameWords(previous), segment) {
			credentials = append(credentials, segment)
		}
		previous = segment
	}
	return credentials
}

func isCredentialSegment(previous, segment string) bool {
	switch {
	case issuedToken().MatchString(segment):
		return true
	case identifierName().MatchString(previous):
		return false
	case credentialName().MatchString(previous), strings.Contains(previous, "hook"):
		return looksRandom(segment) || len(segment) >= longToken
	default:
		return len(segment) >= longToken && (looksRandom(segment) || credentialName().MatchString(nameWords(segment)))
	}
}

// CommandCredentials returns the credentials among a program's arguments: in its flags, and in addresses.
func CommandCredentials(arguments []string) []string {
	var credentials []string
	flag := ""
	for _, argument := range arguments {
		if strings.HasPrefix(argument, "-") {
			flag, argument, _ = strings.Cut(argument, "=")
		}
		if argument == "" {
			continue
		}
		// Packages and scripts have odd names, so the shape of an argument alone proves little.
		if credentialName().MatchString(nameWords(flag)) || issuedToken().MatchString(argument) {
			credentials = append(credentials, SettingCredentials(flag, argument)...)
		} else if name, value, isHeader := strings.Cut(argument, ": "); isHeader {
			credentials = append(credentials, SettingCredentials(name, value)...)
		} else {
			credentials = append(credentials, credentialsInside(argument)...)
		}
		flag = ""
	}
	return credentials
}
