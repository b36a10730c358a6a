package policy

import (
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Intent is exactly what will be run. People approve its digest, and the executor receives it whole.
type Intent struct {
	ID ID `json:"id"`
	// Salt keeps a secret argument from being guessed from the digest.
	Salt       string         `json:"salt"`
	Action     ActionName     `json:"action"`
	Resource   string         `json:"resource"`
	Args       jsontext.Value `json:"args"`
	Facts      jsontext.Value `json:"facts"`
	Agent      AgentName      `json:"agent"`
	OnBehalfOf Principal      `json:"on_behalf_of"`
	Call       Call           `json:"call"`
	Version    string         `json:"policy_version"`
	ExpiresAt  time.Time      `json:"expires_at"`
	// Question is set for an action with `answer`.
	Question *Question `json:"question,omitzero"`
	Binding
}

// Call says where an intent goes, and with which class of credential.
type Call struct {
	Destination string `json:"destination"`
	Credential  string `json:"credential"`
	// HTTP is the request, without its credential. It is nil for a signed webhook, whose body is the intent.
	*HTTP `json:",inline"`
	// Tool is set instead if the executor is an MCP server.
	Tool *ToolCall `json:"tool,omitzero"`
}

// HTTP is a request to an executor's API, rendered and escaped.
type HTTP struct {
	Method string `json:"method"`
	// Path starts with a slash, goes after the executor's own path, and may end in a query.
	Path string `json:"path"`
	// Headers hold Content-Type, if there is a body.
	Headers map[string]string `json:"headers,omitempty"`
	Body    string            `json:"body,omitzero"`
}

// Reply is what a target answered to a [Query].
type Reply struct {
	Status int
	Body   jsontext.Value // valid JSON as the target gave it, or empty
	// Raw is the body byte for byte, for a fact that is kept whole.
	Raw []byte
	// Credentials are those of the request, which the body may echo.
	Credentials Scrubber
}

// Frozen is an intent in its canonical form: the bytes that are stored, hashed and sent.
type Frozen []byte

// ErrAltered means that a stored intent is no longer the one that its digest was taken of.
var ErrAltered = errors.New("the stored intent does not match its digest")

// Freeze returns the intent's canonical form.
func (i Intent) Freeze() (Frozen, error) {
	if i.Facts == nil {
		i.Facts = jsontext.Value("{}")
	}
	text, err := canonical(i)
	return Frozen(text), err
}

// Digest hashes the intent.
func (f Frozen) Digest() Digest { return DigestOf(f) }

// Thaw reads the intent back, provided that it still has that digest.
func (f Frozen) Thaw(digest Digest) (Intent, error) {
	var intent Intent
	if f.Digest() != digest || json.Unmarshal(f, &intent) != nil {
		return Intent{}, ErrAltered
	}
	return intent, nil
}
