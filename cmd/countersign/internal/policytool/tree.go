package policytool

import (
	"fmt"
	"io"
	"strings"

	"github.com/countersign-bot/countersign/bot/card"
)

// tree is a line of output, with the lines that hang under it. All text for a terminal goes through it,
// so that nothing an agent wrote can move the cursor or forge a line.
type tree struct {
	text     string
	branches []*tree
}

func treef(format string, args ...any) *tree { return &tree{text: fmt.Sprintf(format, args...)} }

// addf hangs a line under t, and returns it.
func (t *tree) addf(format string, args ...any) *tree {
	branch := treef(format, args...)
	t.branches = append(t.branches, branch)
	return branch
}

func (t *tree) draw(out *strings.Builder, indent string) {
	out.WriteString(card.Visible(strings.TrimSpace(t.text)) + "\n")
	for i, branch := range t.branches {
		fork, stem := "├─ ", "│  "
		if i == len(t.branches)-1 {
			fork, stem = "└─ ", "   "
		}
		out.WriteString(indent + fork)
		branch.draw(out, indent+stem)
	}
}

func writeTrees(w io.Writer, trees ...*tree) error {
	var out strings.Builder
	for _, t := range trees {
		t.draw(&out, "")
	}
	_, err := io.WriteString(w, out.String())
	return err
}
