package bot

import "context"

func (c *core) postDigest(context.Context) error { return nil }
