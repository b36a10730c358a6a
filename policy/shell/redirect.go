package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// streams are files that hold nothing.
var streams = []string{"/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"}

func (w *walker) redirect(c *Command, r *syntax.Redirect, in state) state {
	if r.N != nil && !isDigits(r.N.Value) {
		c.doubt("it sets a variable by a redirection")
	}
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		w.value(c, r.Hdoc, in)
		in.input = nil
	case syntax.WordHdoc:
		w.value(c, r.Word, in)
		in.input = nil
	case syntax.RdrIn, syntax.DplIn:
		c.Reads = append(c.Reads, w.redirected(c, r, in)...)
		in.input = nil
	case syntax.RdrInOut:
		in.input = nil
		fallthrough
	default:
		if files := w.redirected(c, r, in); len(files) > 0 {
			c.raise(Write, "")
			c.Writes = append(c.Writes, files...)
			c.fills = append(c.fills, files...)
		}
	}
	return in
}

// redirected returns the files that a redirection opens.
func (w *walker) redirected(c *Command, r *syntax.Redirect, in state) (files []string) {
	for _, target := range w.fields(c, []*syntax.Word{r.Word}, in) {
		duplicates := r.Op == syntax.DplIn || r.Op == syntax.DplOut
		if duplicates && target.kind == exact && (isDigits(target.text) || target.text == "-") {
			continue
		}
		if r.Op == syntax.DplOut && r.Word.Lit() == "" { // Bash expands this word a second time
			c.doubt("it redirects to a word that is expanded twice")
		}
		if strings.HasPrefix(target.text, "/dev/tcp/") || strings.HasPrefix(target.text, "/dev/udp/") {
			c.raise(Remote, "")
		}
		files = append(files, w.resolve(c, target, in.dirs)...)
	}
	return slices.DeleteFunc(files, isStream)
}

func isStream(file string) bool { return slices.Contains(streams, file) }
