package ask

import (
	"context"
	"io"
)

// ReadInput reads standard input to its end, but no longer than ctx lasts.
func ReadInput(ctx context.Context, in io.Reader) ([]byte, error) {
	var text []byte
	read := make(chan error, 1)
	go func() {
		var err error
		text, err = io.ReadAll(in)
		read <- err
	}()
	select {
	case err := <-read:
		return text, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
