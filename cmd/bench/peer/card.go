package main

import (
	"strings"

	"github.com/slack-go/slack"
)

func pendingCard(p proposal) slack.MsgOption {
	button := func(verb, label string) *slack.ButtonBlockElement {
		return slack.NewButtonBlockElement(verb, verb+":"+p.ID+":"+p.Digest, plain(label))
	}
	return card(p, "Needs approval", slack.NewActionBlock("decision",
		button("approve", "Approve and send").WithStyle(slack.StylePrimary),
		button("reject", "Reject").WithStyle(slack.StyleDanger),
	))
}

func executedCard(p proposal, approved approval) slack.MsgOption {
	outcome := markdown("Approved by <@" + approved.By + ">. The executor accepted the call.")
	return card(p, "Executed", slack.NewSectionBlock(outcome, nil, nil))
}

// card shows what one of Countersign's does, so that the two weigh about the same.
func card(p proposal, status string, closing slack.Block) slack.MsgOption {
	recipients := strings.Join(p.Args.To, ", ")
	summary := "Write to " + recipients
	return slack.MsgOptionCompose(
		slack.MsgOptionText(status+": "+summary, true),
		slack.MsgOptionDisableLinkUnfurl(),
		slack.MsgOptionDisableMediaUnfurl(),
		slack.MsgOptionBlocks(
			slack.NewHeaderBlock(plain(summary)),
			slack.NewSectionBlock(nil, []*slack.TextBlockObject{
				markdown("*Tier*\ncommunicate"),
				markdown("*Can it be undone?*\nNo"),
				markdown("*Who may decide*\nOne member of accounts"),
				markdown("*Runs with*\nmail"),
				markdown("*Expires*\nIn " + expiry.String()),
			}, nil),
			quoted("account", p.Args.Account),
			quoted("to", recipients),
			quoted("subject", p.Args.Subject),
			quoted("body", p.Args.Body),
			quoted("The agent says (unverified)", p.Why),
			slack.NewContextBlock("", plain(p.Action+" · "+p.ID+" · "+p.Digest[:12])),
			closing,
		),
	)
}

func quoted(label, text string) slack.Block {
	bold := &slack.RichTextSectionTextStyle{Bold: true}
	return slack.NewRichTextBlock("",
		slack.NewRichTextSection(slack.NewRichTextSectionTextElement(label, bold)),
		&slack.RichTextPreformatted{
			Type:     slack.RTEPreformatted,
			Elements: []slack.RichTextSectionElement{slack.NewRichTextSectionTextElement(text, nil)},
		},
	)
}

func plain(text string) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.PlainTextType, text, false, false)
}

func markdown(text string) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.MarkdownType, text, false, true)
}
