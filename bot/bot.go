// Package bot holds the interfaces and types through which adapters talk to the gate. It has no use case of its
// own: package gate assembles those from the subpackages.
//
// Adapters translate and never decide. They fill [Chat], [Executor] and [Callback]. They call [Agents] for an
// agent, and hand over a [Click] or a [Command] for a person.
package bot
