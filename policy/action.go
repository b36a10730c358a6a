package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

const defaultExpiry = 8 * time.Hour

// action is an entry of `actions`: what the file says, and what compile makes of it.
type action struct {
	Tier          Tier                      `yaml:"tier"`
	Schema        yamlfile.Place            `yaml:"schema"`
	Resource      string                    `yaml:"resource"`
	Summary       string                    `yaml:"summary"`
	Button        string                    `yaml:"button"`
	Reversibility Reversibility             `yaml:"reversibility"`
	Data          dataClass                 `yaml:"data"`
	Expires       time.Duration             `yaml:"expires"`
	Secret        Secrets                   `yaml:"secret"`
	Editable      []string                  `yaml:"editable"`
	SelfReview    []makerRole               `yaml:"self_review"`
	Confirm       Confirmation              `yaml:"confirm"`
	Execute       execution                 `yaml:"execute"`
	Answer        *answerForm               `yaml:"answer"`
	Facts         map[string]*fact          `yaml:"facts"`
	Diff          *diff                     `yaml:"diff"`
	Links         map[string]string         `yaml:"links"`
	Verify        *verification             `yaml:"verify"`
	Undo          *undo                     `yaml:"undo"`
	Batch         *batching                 `yaml:"batch"`
	Cooldown      time.Duration             `yaml:"cooldown"`
	Counterparty  yamlfile.Place            `yaml:"counterparty"`
	Variables     map[string]yamlfile.Place `yaml:"variables"`
	Marks         []Mark                    `yaml:"marks"`
	OnUnknown     unknownHandling           `yaml:"on_unknown"`
	At            yamlfile.Place

	key                       glob
	schema                    *schema // nil if prohibited
	language                  *language
	resource, summary, button template
	rules                     []boundRule
	limits                    []boundLimit
	grants                    []boundGrant
	counterparty              *value
	editable                  []editable
	links                     []linkTemplate
	// factOrder names the facts, each after those that it needs.
	factOrder []string
	// ownVariables are those that its own keys read.
	ownVariables []*variable
	amounts      []*declaredAmount
	// readsMarks is set if any expression reads history.marks. marksRead are the marks that can change a verdict.
	readsMarks bool
	marksRead  []Mark
	// termsHash covers everything in the file that governs this action's proposals, except who owns the resource.
	termsHash Digest
}

// makerRole is the part that a person had in making a proposal. `self_review` lists those who may still approve.
type makerRole string

const (
	requesterRole makerRole = "requester"
	editorRole    makerRole = "editor"
)

func (r *makerRole) DecodeYAML(at yamlfile.Place) {
	yamlfile.OneOf(at, r, "maker", requesterRole, editorRole)
}

func (a *action) compile(name ActionName, doc *document, deployment *Deployment) {
	a.checkKey()
	a.At.Require("tier")
	a.Reversibility = cmp.Or(a.Reversibility, UnknownReversibility)
	a.Data = cmp.Or(a.Data, internalData)
	a.Expires = cmp.Or(a.Expires, defaultExpiry)
	a.Cooldown = cmp.Or(a.Cooldown, defaultCooldown)
	a.Summary = cmp.Or(a.Summary, "Run {{ action }} on {{ resource }}")
	a.Button = cmp.Or(a.Button, a.defaultButton())
	if a.Tier == Prohibited {
		return
	}

	a.At.Require("schema", "resource", "execute")
	a.schema = compileSchema(a.Schema)
	if a.schema == nil {
		return
	}
	for _, path := range a.Secret {
		if !a.schema.shape.holds(strings.Split(path, ".")) {
			a.At.Key("secret").Faultf("%q is not in the schema, so nothing would be masked", path)
		}
	}

	if len(a.Secret) > 0 && deployment != nil && deployment.NoDataKey {
		a.At.Key("secret").Faultf(
			"needs `data_key` in the settings, to be stored encrypted; make one with: openssl rand -hex 32")
	}
	a.compileEditable()
	a.compileBatching()

	a.language = newLanguage(a.schema.shape, a.keptFields(), a.Secret, newVariables(name, doc.Variables, a.Variables))
	a.language.mayBeNull = a.optionalFacts()
	a.resource = compileTemplate(a.At.Key("resource"), a.Resource, a.language.exactExpr)
	a.summary = compileTemplate(a.At.Key("summary"), a.Summary, a.language.displayExpr)
	a.button = compileTemplate(a.At.Key("button"), a.Button, a.language.displayExpr)
	if a.resource.reads("resource") {
		a.At.Key("resource").Faultf("cannot refer to itself")
	}
	checkLabel(a.At.Key("button"), a.button.fixedText())

	a.compileLinks()
	a.counterparty = compileValue(a.Counterparty, a.language.displayExpr)
	a.Execute.compile(a.language, deployment)
	a.Execute.checkTier(a.Tier)
	a.compileFacts(deployment)
	a.checkSignOff()
	a.checkOnUnknown()
	a.compileAnswer()
	if a.Diff != nil {
		a.Diff.compile(a.language)
	}
	a.compileAmounts()
	if a.Verify != nil {
		a.Verify.compile(a.language, defaultVerifyWithin)
		if a.Execute.caller {
			a.Verify.At.Faultf("needs an executor to ask, and an action with `execute: caller` has none")
		}
		checkReadable(a.Verify.At, a.Execute.Executor, deployment)
	}
	if a.Undo != nil {
		a.compileUndo(doc.Actions)
	}
	a.ownVariables = slices.Collect(maps.Values(a.language.variables.bound))
	a.language.checkVariables(a.Variables)
}

func (a *action) plan() Plan {
	plan := Plan{
		Caller:         a.Execute.caller,
		SignOff:        a.Execute.none,
		NeedsAnswer:    a.Answer != nil,
		Idempotent:     a.Execute.Idempotent,
		Exclusive:      len(a.Facts) > 0,
		Cooldown:       Period(a.Cooldown),
		Glob:           a.glob(),
		RecordsUnknown: a.OnUnknown == recordOnUnknown,
	}
	if a.Verify != nil {
		plan.VerifyWithin = Period(a.Verify.Within)
		if a.Verify.Search != nil {
			plan.SearchWithin = Period(a.Verify.Search.Within)
		}
	}
	if a.Undo != nil {
		plan.UndoWithin = Period(a.Undo.Within)
	}
	return plan
}

// hashTerms sets termsHash, once the rules are bound. It hashes what the file means, so reordering a list or
// writing out a default does not change the hash.
func (a *action) hashTerms(programs yamlfile.Place) {
	slices.SortFunc(a.rules, func(x, y boundRule) int { return cmp.Compare(x.Name, y.Name) })
	terms := []any{
		a.Tier, a.Resource, a.Summary, a.Button, a.Reversibility, a.Data, int64(a.Expires),
		sorted(a.Secret), sorted(a.SelfReview), a.Editable,
	}
	for _, key := range []string{"execute", "facts", "diff", "verify", "undo", "counterparty"} {
		terms = append(terms, a.At.Key(key).JSON())
	}
	if a.Answer != nil {
		terms = append(terms, "answer", a.Answer.At.JSON())
	}
	if a.Confirm != "" {
		terms = append(terms, "confirm", a.Confirm)
	}
	if len(a.links) > 0 {
		terms = append(terms, a.linkTerms())
	}
	if a.OnUnknown == recordOnUnknown {
		terms = append(terms, "on_unknown", a.OnUnknown)
	}
	if a.isGlob() {
		terms = append(terms, a.globTerms())
	}
	if a.Batch != nil {
		terms = append(terms, "batch", sorted(a.Batch.Vary), a.Batch.Max)
	}
	if a.schema != nil {
		terms = append(terms, a.schema.document)
	}
	if len(a.Marks) > 0 {
		terms = append(terms, map[string][]Mark{"marks": a.Marks})
	}
	slices.SortFunc(a.limits, func(x, y boundLimit) int { return cmp.Compare(x.Name, y.Name) })
	rules := slices.Clone(a.rules)
	for _, l := range a.limits {
		rules = append(rules, l.over)
	}
	for _, r := range rules {
		if !r.Shadow { // a shadow rule changes no verdict, so adding one must not supersede proposals
			terms = append(terms, r.termsHash)
		}
	}
	if len(a.grants) > 0 {
		terms = append(terms, a.grantTerms())
	}
	if variables := a.variableTerms(); len(variables) > 0 {
		terms = append(terms, variables)
	}
	if a.language != nil && a.language.callsShell && programs.Exists() {
		for _, entry := range programs.Entries() { // in order, since a later entry adds to an earlier one
			terms = append(terms, map[string]any{entry.Key: entry.JSON()})
		}
	}
	a.termsHash = DigestOf(mustCanonical(terms))
}

// version is the policy_version of a proposal of this action with that owner.
func (a *action) version(owner GroupName) string {
	return DigestOf([]byte(string(a.termsHash) + string(owner))).Hex()[:32]
}
