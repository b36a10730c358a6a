package bot

import "github.com/countersign-bot/countersign/bot/card"

// Selection offers waiting proposals that are alike, and that fit on one card.
type Selection struct {
	Title string
	Cards []card.Card // at least two
}

// SelectionError tells a reviewer why the proposals that they selected cannot share a card.
type SelectionError struct{ Text string }

func (e *SelectionError) Error() string { return e.Text }
