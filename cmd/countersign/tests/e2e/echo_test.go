package e2e

import (
	"strings"
	"testing"
)

func TestAFactThatQuotesASecretIsMasked(t *testing.T) {
	onTheRegister(t, func(w *world) {
		_, card := w.ask(support, `{"action": "record.set", "args": {"name": "dana", "value": "Oak Lane", "pin": "Elm Street"}}`)
		if !card.Contains("Facts read from the target", "[secret]") || strings.Contains(card.Text, "Elm Street") {
			t.Errorf("the card is %s", card.Text)
		}
	}, withPolicy("value: {type: string}}\n    resource", "value: {type: string}, pin: {type: string}}\n    secret: [pin]\n    resource"))
}
