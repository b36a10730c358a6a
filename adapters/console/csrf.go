package console

import (
	"errors"
	"net/http"
)

// maxPost has room for a text of 1 MiB at its worst: a line break is posted as the six bytes %0D%0A.
const maxPost = 8 << 20

// checkCSRF parses the post, and lets it through only if it came from a page of this session.
func (c *Console) checkCSRF(next sessionHandler) sessionHandler {
	return func(w http.ResponseWriter, r *http.Request, s session) {
		r.Body = http.MaxBytesReader(w, r.Body, maxPost)
		err := r.ParseForm()
		switch {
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
