package slacktest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unicode/utf16"
)

// node is any block, element, option or text object of Block Kit.
type node struct {
	Type     string `json:"type"`
	BlockID  string `json:"block_id"`
	ActionID string `json:"action_id"`
	Text     text   `json:"text"`
	Value    string `json:"value"`
	URL      string `json:"url"`
	Verbatim bool   `json:"verbatim"`

	Elements  []node `json:"elements"`
	Fields    []node `json:"fields"`
	Accessory *node  `json:"accessory"`

	Label       *node  `json:"label"`
	Hint        *node  `json:"hint"`
	Element     *node  `json:"element"`
	Placeholder *node  `json:"placeholder"`
	Options     []node `json:"options"`
	Optional    bool   `json:"optional"`
	MaxLength   int    `json:"max_length"`
	Multiline   bool   `json:"multiline"`

	InitialValue  string `json:"initial_value"`
	InitialOption *node  `json:"initial_option"`

	Border      int    `json:"border"`
	Format      string `json:"format"`
	Fallback    string `json:"fallback"`
	UserID      string `json:"user_id"`
	UsergroupID string `json:"usergroup_id"`
	Range       string `json:"range"`
}

// text is a string in a text object or in rich text, and a text object anywhere else.
type text struct {
	literal string
	object  *node
}

func (t *text) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &t.literal)
	}
	return json.Unmarshal(data, &t.object)
}

// checkBlocks checks Block Kit's grammar and limits. It refuses anything that the fake does not model.
func checkBlocks(blocks []node, most int) error {
	return errors.Join(
		checkCount("blocks", blocks, most),
		checkUnique("block_id", blocks, func(n node) string { return n.BlockID }),
		checkEach(blocks, checkBlock),
	)
}

func checkBlock(block node) error {
	switch block.Type {
	case "divider":
		return nil
	case "header":
		return checkPlain("header", block.Text.object, 150)
	case "section":
		return checkSection(block)
	case "context":
		return errors.Join(
			checkCount("context elements", block.Elements, 10),
			checkEach(block.Elements, func(n node) error { return checkText("context text", &n, 3000) }),
		)
	case "actions":
		return errors.Join(
			checkCount("actions", block.Elements, 25),
			checkUnique("action_id", block.Elements, func(n node) string { return n.ActionID }),
			checkEach(block.Elements, checkElement),
		)
	case "input":
		if block.Element == nil {
			return errors.New("input has no element")
		}
		return errors.Join(
			checkPlain("label", block.Label, 2000),
			checkOptional("hint", block.Hint, 2000),
			checkElement(*block.Element),
		)
	case "rich_text":
		return errors.Join(checkSome("rich_text", block.Elements), checkEach(block.Elements, checkRichPart))
	default:
		return fmt.Errorf("unsupported block %q", block.Type)
	}
}

func checkSection(section node) error {
	var problems []error
	if section.Text.object != nil || section.Fields == nil {
		problems = append(problems, checkText("section text", section.Text.object, 3000))
	}
	if section.Fields != nil {
		problems = append(problems,
			checkCount("fields", section.Fields, 10),
			checkEach(section.Fields, func(n node) error { return checkText("field", &n, 2000) }))
	}
	if section.Accessory != nil {
		problems = append(problems, checkElement(*section.Accessory))
	}
	return errors.Join(problems...)
}

func checkElement(element node) error {
	placeholder := checkOptional("placeholder", element.Placeholder, 150)
	switch element.Type {
	case "button":
		return errors.Join(
			checkPlain("button text", element.Text.object, 75),
			checkLength("button value", element.Value, 2000),
			checkLength("button url", element.URL, 3000),
		)
	case "static_select":
		isInitial := func(option node) bool { return reflect.DeepEqual(&option, element.InitialOption) }
		if element.InitialOption != nil && !slices.ContainsFunc(element.Options, isInitial) {
			return errors.New("initial_option must be exactly one of the options")
		}
		count := checkCount("options", element.Options, 100)
		return errors.Join(placeholder, count, checkEach(element.Options, checkOption))
	case "plain_text_input":
		if element.MaxLength > 3000 {
			return errors.New("max_length must be at most 3000")
		}
		maxLength := cmp.Or(element.MaxLength, 3000)
		return errors.Join(placeholder, checkLength("initial_value", element.InitialValue, maxLength))
	default:
		return fmt.Errorf("unsupported element %q", element.Type)
	}
}

func checkOption(option node) error {
	return errors.Join(
		checkPlain("option text", option.Text.object, 75),
		checkLength("option value", option.Value, 150),
	)
}

func checkRichPart(part node) error {
	if !slices.Contains([]string{"rich_text_section", "rich_text_quote", "rich_text_preformatted"}, part.Type) {
		return fmt.Errorf("unsupported rich text %q", part.Type)
	}
	return errors.Join(checkSome(part.Type, part.Elements), checkEach(part.Elements, checkRichElement))
}

func checkRichElement(element node) error {
	required, supported := map[string]string{
		"text": element.Text.literal, "link": element.URL, "date": element.Format,
		"user": element.UserID, "usergroup": element.UsergroupID, "broadcast": element.Range,
	}[element.Type]
	switch {
	case !supported:
		return fmt.Errorf("unsupported rich-text element %q", element.Type)
	case required == "":
		return fmt.Errorf("rich-text element %q is empty", element.Type)
	default:
		return nil
	}
}

func checkOptional(what string, object *node, most int) error {
	if object == nil {
		return nil
	}
	return checkPlain(what, object, most)
}

func checkPlain(what string, object *node, most int) error {
	if object != nil && object.Type != "plain_text" {
		return fmt.Errorf("%s must be plain_text", what)
	}
	return checkText(what, object, most)
}

func checkText(what string, object *node, most int) error {
	switch {
	case object == nil || object.Text.literal == "":
		return fmt.Errorf("%s must be more than 0 characters", what)
	case object.Type != "plain_text" && object.Type != "mrkdwn":
		return fmt.Errorf("%s must be a text object", what)
	default:
		return checkLength(what, object.Text.literal, most)
	}
}

func checkLength(what, text string, most int) error {
	if len(utf16.Encode([]rune(text))) > most {
		return fmt.Errorf("%s must be less than %d characters", what, most+1)
	}
	return nil
}

func checkSome(what string, nodes []node) error {
	if len(nodes) == 0 {
		return fmt.Errorf("%s must have at least 1 item", what)
	}
	return nil
}

func checkCount(what string, nodes []node, most int) error {
	if len(nodes) > most {
		return fmt.Errorf("%s must have at most %d items", what, most)
	}
	return checkSome(what, nodes)
}

// checkUnique checks the ids that are given. Slack makes up the others.
func checkUnique(what string, nodes []node, idOf func(node) string) error {
	seen := map[string]bool{}
	return checkEach(nodes, func(n node) error {
		id := idOf(n)
		if id != "" && seen[id] {
			return fmt.Errorf("%s %q is repeated", what, id)
		}
		seen[id] = true
		return checkLength(what, id, 255)
	})
}

func checkEach(nodes []node, check func(node) error) error {
	for i, n := range nodes {
		if err := check(n); err != nil {
			return fmt.Errorf("/%d: %w", i, err)
		}
	}
	return nil
}
