package starter

// CodingAgent is an agent whose own tools a hook gates. Its value is the agent's name in the policy, and its flag.
type CodingAgent string

// The coding agents that `countersign hook` answers.
const (
	ClaudeCode CodingAgent = "claude-code"
	Codex      CodingAgent = "codex"
	Gemini     CodingAgent = "gemini"
)

// CodingAgents lists them all.
func CodingAgents() []CodingAgent { return []CodingAgent{ClaudeCode, Codex, Gemini} }

// Title returns the name that people know the agent by.
func (a CodingAgent) Title() string {
	return map[CodingAgent]string{ClaudeCode: "Claude Code", Codex: "Codex", Gemini: "Gemini CLI"}[a]
}

// HooksFile returns the file in which the agent looks for its user's hooks.
func (a CodingAgent) HooksFile() string {
	return map[CodingAgent]string{
		ClaudeCode: "~/.claude/settings.json",
		Codex:      "~/.codex/hooks.json",
		Gemini:     "~/.gemini/settings.json",
	}[a]
}

// HookCommand returns the shell command that runs the hook.
func (plan) HookCommand() string {
	return "COUNTERSIGN_URL=http://127.0.0.1:8080 COUNTERSIGN_TOKEN=$(cat ~/.countersign-token) countersign hook"
}
