package record_test

import (
	"testing"

	"github.com/countersign-bot/countersign/bot/record"
	"github.com/countersign-bot/countersign/store"
)

func TestAPartIsDescribedInWords(t *testing.T) {
	for part, want := range map[store.Part]string{
		"result":         "the result",
		"decision.0":     "the 1st decision",
		"comment.1":      "the 2nd decision's comment",
		"decision.close": "the decision",
		"forged":         "an unknown part",
	} {
		if got := record.Describe(part); got != want {
			t.Errorf("%s is %q, want %q", part, got, want)
		}
	}
}
