package shell

import "os"

var forwarded = []os.Signal{os.Interrupt}

// sentByTerminal is always true, since a console gives Ctrl-C to every process that is attached to it.
func sentByTerminal(os.Signal) bool { return true }
