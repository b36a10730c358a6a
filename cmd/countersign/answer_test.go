package main

import (
	"strings"
	"testing"
)

func TestProposePrintsTheAnswer(t *testing.T) {
	t.Parallel()
	g := startGate(t)
	p := g.start("", "propose", "ask", `{"about": "carrier"}`)
	g.fillIn("carrier", "Answer", map[string]string{"answer": "By rail"})
	if out := p.exits(0, "Answered by"); strings.TrimSpace(out) != `{"answer":"By rail"}` {
		t.Errorf("the result is %q", out)
	}
}
