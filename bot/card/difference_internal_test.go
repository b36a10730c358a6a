package card

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestADifferenceMarksTheChangedWordsInContext(t *testing.T) {
	filler := strings.Repeat("and so on ", 600)
	long := "a line that is long enough to have its words marked: "
	for name, test := range map[string]struct{ before, after, want string }{
		"one word of many": {
			filler + "on Monday " + filler + "end", filler + "on Friday " + filler + "end",
			"- ⟦…⟧on and so on and so on on ⟦-Monday-⟧ and so on and so on and so⟦…⟧\n" +
				"+ ⟦…⟧on and so on and so on on ⟦+Friday+⟧ and so on and so on and so⟦…⟧",
		},
		"short lines":     {"a\r\nb\r\nc", "a\r\nx\r\nc", "· a\n- b\n+ x\n· c"},
		"only line ends":  {"a\r\nb", "a\nb", "- a⟦U+000D⟧\n+ a\n· b"},
		"a forged mark":   {long + "x", long + "⟦…⟧", "- " + long + "⟦-x-⟧\n+ " + long + "⟦+⟦U+27E6⟧…⟦U+27E7⟧+⟧"},
		"words are added": {long + "x", long + "x y", "- " + long + "x\n+ " + long + "x⟦+ y+⟧"},
	} {
		if got := difference(test.before, test.after); got != test.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, test.want)
		}
	}
}

func TestADifferenceNeverSkipsWhatChanged(t *testing.T) {
	text := rapid.SliceOfN(rapid.SampledFrom([]string{"one two three four five six ", "\n", "-⟧", "⟦+", "字", "@@\n"}), 0, 80)
	rapid.Check(t, func(t *rapid.T) {
		head, tail := strings.Join(text.Draw(t, "head"), ""), strings.Join(text.Draw(t, "tail"), "")
		shown := map[string]string{}
		for _, line := range (Row{Block: difference(head+" old "+tail, head+" new "+tail)}).DiffLines() {
			for _, part := range line.Parts {
				shown[line.Sign] += part.Text
			}
		}
		if !strings.Contains(shown["-"], "old") || !strings.Contains(shown["+"], "new") {
			t.Fatalf("the change is missing from %q", shown)
		}
	})
}
