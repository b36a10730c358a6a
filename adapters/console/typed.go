package console

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// maxSignedOutPost bounds what is read from a visitor who has no session.
const maxSignedOutPost = 256 << 10

var sessionEnded = problem{
	Status: http.StatusUnauthorized,
	Title:  "You are not signed in",
	Advice: "Your session has ended, so nothing was recorded. Sign in, and send the form again.",
}

// typedText is what someone wrote in a form that was not taken. It is shown back, so that it is not lost.
type typedText struct{ Label, Text string }

// typedIn returns the texts of a posted form. Unlike a choice, a text field posts its label too.
func typedIn(post url.Values) (typed []typedText) {
	values := entered(post)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		label := post.Get("label." + string(name))
		if label != "" && strings.TrimSpace(values[name]) != "" {
			typed = append(typed, typedText{Label: label, Text: values[name]})
		}
	}
	return typed
}

// returnTyped answers a form that was sent after its session had ended, if it holds any text. It reports whether
// it has. The post has passed the origin guard, so the text is the visitor's own.
func (c *Console) returnTyped(w http.ResponseWriter, r *http.Request) bool {
	if r.Method != http.MethodPost || r.PathValue("id") == "" {
		return false
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxSignedOutPost)
	if r.ParseForm() != nil || typedIn(r.PostForm) == nil {
		return false
	}
	c.explain(w, r, sessionEnded)
	return true
}
