package discord

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/countersign-bot/countersign/bot/card"
)

func plain(text string) card.Span   { return card.Span{Style: card.Plain, Text: text} }
func strong(text string) card.Span  { return card.Span{Style: card.Strong, Text: text} }
func literal(text string) card.Span { return card.Span{Style: card.Literal, Text: text} }

func withRows(rows ...card.Row) card.Card {
	return card.Card{Key: "K7", Title: "Refund", Tone: card.Waiting, Status: "Waiting", Sections: []card.Section{{Rows: rows}}}
}

func TestLayout(t *testing.T) {
	c := card.Card{
		Key: "K7", Title: "Refund order_17", Tone: card.Waiting, Status: "Needs approval", Tags: []string{"tier: commit"},
		Sections: []card.Section{
			{Heading: "Asked", Rows: []card.Row{
				{Label: "amount", Text: card.Text{literal("12.50")}},
				{Label: "note", Block: "a\nb"},
				{Label: "Expires", Text: card.Text{{Style: card.Moment, Text: "soon", Time: time.Unix(99, 0)}}},
			}},
			{Heading: "Own words", Unverified: true, Rows: []card.Row{{Label: "Why", Text: card.Text{plain("Late")}}, {Block: "c\nd"}}},
		},
		Footer: card.Text{{Style: card.Link, Text: "Open", URL: "https://gate.example/(a)"}},
	}
	want := []*discordgo.MessageEmbed{{
		Color: toneColours[card.Waiting],
		Title: `Refund order\_17`,
		Description: "🟡 **Needs approval** · tier: commit\n" +
			"### Asked\n**amount:** `12.50`\n**note:**\n```\na\nb\n```\n**Expires:** <t:99:f> (<t:99:R>)\n\n" +
			"> *Own words*\n> **Why:** Late\n> ```\n> c\n> d\n> ```\n\n" +
			"-# [Open](https://gate.example/%28a%29)",
		Footer: &discordgo.MessageEmbedFooter{Text: "K7"},
	}}
	if diff := cmp.Diff(want, sharedMessage(c).Embeds); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTextStaysLiteral(t *testing.T) {
	for want, text := range map[string]card.Text{
		`\*\*a\*\* \_b\_ \~\~c\~\~ \|\|d\|\| \\`:  {plain(`**a** _b_ ~~c~~ ||d|| \`)},
		"\\# a\n\\-# b\n\\> c\n1\\. d":            {plain("# a\n-# b\n> c\n1. d")},
		`\[a\](b) \:smile:`:                       {plain("[a](b) :smile:")},
		"`@everyone` `<@&1>` `<t:1:R>`":           {plain("@everyone <@&1> <t:1:R>")},
		"`[a](https://x.example)` `discord.gg/x`": {plain("[a](https://x.example) discord.gg/x")},
		"**see** `https://x.example/**` **now**":  {strong("see https://x.example/** now")},
		"`a⟦U+0060⟧ *b*`":                         {literal("a` *b*")},
		"`a`\u200b`b`":                            {literal("a"), literal("b")},
		"<https://gate.example/a>":                {{Style: card.Link, Text: "https://gate.example/a", URL: "https://gate.example/a"}},
	} {
		if got := inline(text); got != want {
			t.Errorf("%q is written %q, want %q", text, got, want)
		}
	}
}

func TestBoxesHoldAnyValueWhole(t *testing.T) {
	unspell := strings.NewReplacer(card.Spell('`'), "`", card.Spell('\n'), "\n", card.Spell(' '), " ")
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringOfN(rapid.RuneFrom([]rune("``a\n \\😀")), 1, 20, -1).Draw(t, "pattern")
		value := strings.Repeat(pattern, rapid.IntRange(1, 20).Draw(t, "repeats"))
		l := newLayout(0)
		l.paragraph(rapid.SampledFrom([]string{"", quoteBar}).Draw(t, "margin"))
		l.box(value)

		var shown strings.Builder
		for _, embed := range l.embeds {
			box := strings.ReplaceAll("\n"+embed.Description, "\n"+l.margin, "\n")
			content := strings.TrimSuffix(strings.TrimPrefix(box, "\n```\n"), "\n```")
			if card.Width(embed.Description) > maxDescription || strings.Contains(content, "```") || strings.TrimSpace(content) != content {
				t.Fatalf("Discord would refuse, end or trim the box %q", box)
			}
			shown.WriteString(content)
		}
		if got := unspell.Replace(shown.String()); got != value {
			t.Fatalf("the boxes show %q", got)
		}
	})
}

func TestFits(t *testing.T) {
	prose := func(text string) card.Row { return card.Row{Text: card.Text{plain(text)}} }
	for name, test := range map[string]struct {
		card card.Card
		want bool
	}{
		"a value in each of two embeds": {withRows(slices.Repeat([]card.Row{{Block: strings.Repeat("x", 2900)}}, 2)...), true},
		"a value that no embed holds":   {withRows(card.Row{Block: strings.Repeat("x", 4096)}), false},
		"a line that only a box holds":  {withRows(prose(strings.Repeat("_", 4000))), true},
		"a line that no embed holds":    {withRows(prose(strings.Repeat("_", 4096))), false},
		"a long title":                  {card.Card{Title: strings.Repeat("x", 300)}, true},
		"too much":                      {withRows(slices.Repeat([]card.Row{{Block: strings.Repeat("x", 3000)}}, 2)...), false},
		"too much in UTF-16":            {withRows(card.Row{Block: strings.Repeat("😀", 3000)}), false},
		"too much once escaped":         {withRows(slices.Repeat([]card.Row{prose(strings.Repeat("*", 1000))}, 3)...), false},
		"too many buttons":              {card.Card{Buttons: make([]card.Button, 26)}, false},
		"too long a label":              {card.Card{Buttons: []card.Button{{Label: strings.Repeat("x", 81)}}}, false},
	} {
		if got := new(Adapter).Fits(test.card); got != test.want {
			t.Errorf("%s: Fits = %t", name, got)
		}
	}
}
