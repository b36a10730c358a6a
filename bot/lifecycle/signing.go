package lifecycle

import "github.com/countersign-bot/countersign/store"

// SigningChecked notes, for the cards, why nobody can sign an approval. Its obstacle is empty once someone can.
type SigningChecked struct{ Obstacle store.SigningObstacle }

func (e SigningChecked) apply(m *move) {
	m.require(store.Pending)
	if m.p.SigningObstacle != e.Obstacle {
		m.p.SigningObstacle = e.Obstacle
		m.redraw()
	}
}
