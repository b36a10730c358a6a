package slack_test

import (
	"context"
	"sync"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

type recordingGate struct {
	mu       sync.Mutex
	clicks   []bot.Click
	commands []bot.Command
	answer   func(context.Context) bot.Answer
	home     func(context.Context, policy.Account) bot.Home
}

func (g *recordingGate) Click(ctx context.Context, c bot.Click) bot.Answer {
	g.mu.Lock()
	g.clicks = append(g.clicks, c)
	answer := g.answer
	g.mu.Unlock()
	return answer(ctx)
}

func (g *recordingGate) Command(ctx context.Context, c bot.Command) bot.Answer {
	g.mu.Lock()
	g.commands = append(g.commands, c)
	answer := g.answer
	g.mu.Unlock()
	return answer(ctx)
}

func (g *recordingGate) Home(ctx context.Context, viewer policy.Account) bot.Home {
	g.mu.Lock()
	home := g.home
	g.mu.Unlock()
	return home(ctx, viewer)
}

func (g *recordingGate) homeBy(home func(context.Context, policy.Account) bot.Home) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.home = home
}

func (g *recordingGate) answerWith(answer bot.Answer) {
	g.answerBy(func(context.Context) bot.Answer { return answer })
}

func (g *recordingGate) answerBy(answer func(context.Context) bot.Answer) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.answer = answer
}

// take returns the clicks since it was last called.
func (g *recordingGate) take() []bot.Click {
	g.mu.Lock()
	defer g.mu.Unlock()
	taken := g.clicks
	g.clicks = nil
	return taken
}

// takeCommands returns the commands since it was last called.
func (g *recordingGate) takeCommands() []bot.Command {
	g.mu.Lock()
	defer g.mu.Unlock()
	taken := g.commands
	g.commands = nil
	return taken
}
