package policy

import (
	"cmp"
	"net/mail"
	"reflect"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/policy/shell"
	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// document is the policy file as written.
type document struct {
	People      map[Principal]Person      `yaml:"people"`
	Groups      map[GroupName]Group       `yaml:"groups"`
	Agents      map[AgentName]agent       `yaml:"agents"`
	Owners      []ownership               `yaml:"owners"`
	Variables   map[string]yamlfile.Place `yaml:"variables"`
	Programs    shell.Programs            `yaml:"programs"`
	Defaults    *action                   `yaml:"defaults"`
	Actions     map[ActionName]*action    `yaml:"actions"`
	Rules       []*rule                   `yaml:"rules"`
	Limits      []*limit                  `yaml:"limits"`
	Grants      []*grant                  `yaml:"grants"`
	Overrides   *Overrides                `yaml:"overrides"`
	ReasonCodes Reasons                   `yaml:"reason_codes"`
	Oversight   *oversight                `yaml:"oversight"`
	Revision    int                       `yaml:"revision"`
}

type agent struct {
	Actions   []glob      `yaml:"actions"`
	Clearance dataClass   `yaml:"clearance"`
	ActsFor   []string    `yaml:"acts_for"` // people and groups
	Sessions  sessionMode `yaml:"sessions"`
	At        yamlfile.Place
}

type ownership struct {
	Resource yamlfile.OneOrMany[glob] `yaml:"resource"`
	Group    GroupName                `yaml:"group"`
	At       yamlfile.Place

	folded []glob // for each of Resource
}

// Deployment is what the settings offer to a policy.
type Deployment struct {
	Platforms []Platform
	Executors []ExecutorName
	// MCP lists those of the executors that are MCP servers.
	MCP []ExecutorName
	// Notifiers includes [ByMail] if there is a mail server.
	Notifiers []NotifierName
	// NoDataKey means that secret arguments could not be encrypted.
	NoDataKey bool
}

// Parse compiles a policy file. Given a deployment, it also refuses a channel, platform group or executor
// that the deployment lacks. The error is a [*yamlfile.Error].
func Parse(name string, data []byte, deployment *Deployment) (*Policy, error) {
	file, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	doc := document{ReasonCodes: builtInReasons}
	file.Root().Decode(&doc)
	if err := file.Err(); err != nil {
		return nil, err // checking a half-read file would bury these faults under their consequences
	}
	file.Root().Require("agents", "actions")
	doc.inheritDefaults()

	p := &Policy{
		Reasons:  doc.ReasonCodes,
		Source:   data,
		Revision: doc.Revision,
		people:   doc.People,
		groups:   doc.Groups,
		agents:   doc.Agents,
		owners:   doc.Owners,
		actions:  doc.Actions,
		programs: newPrograms(doc.Programs),
		rules:    len(doc.Rules),
	}
	p.absentPlatforms = deployment.absentPlatforms()
	p.indexPeople()
	p.checkGroups(deployment)
	p.checkAgents()
	p.foldOwners()
	p.indexActions()
	for _, owner := range p.owners {
		owner.At.Require("resource", "group")
		p.checkGroupName(owner.At.Key("group"), owner.Group)
	}
	if doc.Oversight != nil {
		doc.Oversight.At.Require("group")
		p.Oversight = doc.Oversight.Group
		p.Sample = doc.Oversight.Sample
		p.checkGroupName(doc.Oversight.At.Key("group"), p.Oversight)
	}
	for name, a := range p.actions {
		a.compile(name, &doc, deployment)
		p.secrets = append(p.secrets, a.Secret...)
	}
	p.secrets = slices.Compact(sorted(p.secrets))
	p.collectMarks()
	p.compileRules(doc.Rules)
	p.compileLimits(doc.Limits)
	p.compileGrants(doc.Grants)
	for _, name := range sortedKeys(p.actions) {
		p.actions[name].checkAllowRules()
		p.checkHistory(name, p.actions[name])
		p.checkMarks(p.actions[name])
	}
	if doc.Overrides != nil {
		p.compileOverrides(doc.Overrides)
		p.Overrides = *doc.Overrides
	}
	p.checkUnusedVariables(doc.Variables)
	p.checkAbsenceTests()

	if err := file.Err(); err != nil {
		return nil, err
	}
	for _, a := range p.actions {
		a.hashTerms(file.Root().Key("programs"))
	}
	p.describeGrants()
	p.findRequesterSeats()
	return p, nil
}

var validName = lazyRegexp(`^[\pL\pN_][\pL\pM\pN_.-]{0,99}$`)

// ForRecord returns what an agent sent as a name, unless it is free text, which must not enter the audit chain.
func (name ActionName) ForRecord() ActionName {
	if !validName().MatchString(string(name)) {
		return "(not a name)"
	}
	return name
}

// checkName refuses a name that could not be typed in a command, or could be mistaken for `slack:ID`.
func checkName[S ~string](at yamlfile.Place, name S) {
	if !validName().MatchString(string(name)) {
		at.Faultf("%q is not a valid name: use up to 100 letters, digits, dots, dashes and underscores", name)
	}
}

func checkChatID(at yamlfile.Place, platform Platform, id string) {
	if id != "" && !chatIDs[platform].MatchString(id) {
		at.Faultf("%q is not a %s id; use the id, not the name", id, platform.Title())
	}
}

func (p *Policy) checkGroupName(at yamlfile.Place, name GroupName) {
	if _, known := p.groups[name]; !known && name != "" {
		at.Faultf("%s", yamlfile.Unknown("group", name, sortedKeys(p.groups)))
	}
}

func (p *Policy) indexPeople() {
	p.accounts = map[Account]Principal{}
	p.emails = map[string]Principal{}
	for _, key := range sortedKeys(p.people) {
		person := p.people[key]
		checkName(person.At, key)
		for _, account := range person.accounts() {
			at := person.At.Key(string(account.Platform))
			checkChatID(at, account.Platform, account.ID)
			if other, taken := p.accounts[account]; taken {
				at.Faultf("this account already belongs to %q; list each person only once", other)
			}
			p.accounts[account] = key
		}
		if email := strings.ToLower(person.Email); email != "" {
			if address, err := mail.ParseAddress(email); err != nil || address.Address != email {
				person.At.Key("email").Faultf("%q is not one bare e-mail address", person.Email)
			}
			if other, taken := p.emails[email]; taken {
				person.At.Key("email").Faultf("this address already belongs to %q; list each person only once", other)
			}
			p.emails[email] = key
		}
	}
}

func (p *Policy) checkGroups(deployment *Deployment) {
	needs := func(at yamlfile.Place, platform Platform) {
		if deployment != nil && !slices.Contains(deployment.Platforms, platform) {
			at.Faultf("needs %s, and the settings have no %q section", platform.Title(), platform)
		}
	}
	for name, group := range p.groups {
		checkName(group.At, name)
		p.checkEscalation(name, group)
		group.checkNotify(deployment)
		if name == ownerSeat {
			group.At.Faultf("%q stands for the resource's owner in `reviewers`; give the group another name", name)
		}
		if len(group.Members) == 0 && len(group.linked()) == 0 {
			group.At.Faultf("nobody is in this group; list its members, or link it to a group in chat")
		}
		p.checkPeople(group.At.Key("members"), group.Members)
		p.checkPeople(group.At.Key("stand_ins"), group.StandIns)
		if group.Mention && group.Channel == "" {
			group.At.Key("mention").Faultf("needs a channel to ping people in")
		}
		for platform, id := range group.linked() {
			at := group.At.Key(linkKeys[platform])
			checkChatID(at, platform, id)
			needs(at, platform)
		}
		if group.Channel != "" {
			needs(group.At.Key("channel"), group.Channel.Platform())
		}
	}
}

func (p *Policy) checkPeople(list yamlfile.Place, people []Principal) {
	for i, at := range list.Items() {
		if !p.Listed(people[i]) {
			at.Faultf("%s", yamlfile.Unknown("person", people[i], sortedKeys(p.people)))
		}
	}
}

func (p *Policy) checkAgents() {
	for name, a := range p.agents {
		checkName(a.At, name)
		a.At.Require("actions")
		a.Clearance = cmp.Or(a.Clearance, internalData)
		p.agents[name] = a

		actsFor := a.At.Key("acts_for")
		if actsFor.Exists() && len(a.ActsFor) == 0 {
			actsFor.Faultf("is empty; list people or groups, or remove it")
		}
		for _, entry := range a.ActsFor {
			_, isPerson := p.people[Principal(entry)]
			_, isGroup := p.groups[GroupName(entry)]
			switch {
			case isPerson && isGroup:
				actsFor.Faultf("%q names both a person and a group; rename one", entry)
			case !isPerson && !isGroup:
				actsFor.Faultf("%s", yamlfile.Unknown("person or group", Principal(entry), p.peopleAndGroups()))
			}
		}
	}
}

func (p *Policy) peopleAndGroups() []Principal {
	names := sortedKeys(p.people)
	for group := range p.groups {
		names = append(names, Principal(group))
	}
	return names
}

// Format describes the policy file, for editors.
func Format() yamlfile.Format {
	return yamlfile.Format{Title: "Countersign policy", Root: reflect.TypeFor[document]()}
}
