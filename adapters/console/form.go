package console

import (
	"errors"
	"net/http"
)

// maxPost has room for the longest text that a field takes, in any script, once it is percent-encoded.
const maxPost = 64 << 10

// ownForm parses the post, and lets it through only if it came from a page of this session.
func (c *Console) ownForm(next sessionHandler) sessionHandler {
	return func(w http.ResponseWriter, r *http.Request, s session) {
		r.Body = http.MaxBytesReader(w, r.Body, maxPost)
		switch err := r.ParseForm(); {
		case err != nil:
			c.explain(w, r, unreadable(err))
		case !s.issued(r.PostForm.Get("csrf")):
			c.explain(w, r, foreignForm)
		default:
			next(w, r, s)
		}
	}
}

func unreadable(err error) problem {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge
	}
	return badForm
}
