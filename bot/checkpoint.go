package bot

import "context"

func (c *core) postCheckpoint(context.Context) error { return nil }
