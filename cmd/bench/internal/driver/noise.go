package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	noisyClients = 32
	// refusalPause keeps a refused client from taking the cores that the driver shares with the target.
	refusalPause = 250 * time.Millisecond
	// unreadConnections each ask for unreadReplies replies, since the kernel takes the first few megabytes.
	unreadConnections, unreadReplies = 200, 8
)

// Noise is one kind of costly traffic that an agent can send.
type Noise struct {
	Name   string
	action string
	// args are the arguments besides an id, which is new for each proposal unless identical is set.
	args      string
	identical bool
	// unread has one such proposal asked for by clients that never read.
	unread bool
	// want is the status of a request that is not turned away.
	want int
}

// Noises lists the kinds. config/policy.yaml has their actions.
func Noises() []Noise {
	text := `"text":"` + strings.Repeat("some text ", 100_000) + `"`
	list := func(name, item string, n int) string {
		return fmt.Sprintf(`%q:[%s%s]`, name, strings.Repeat(item+",", n-1), item)
	}
	const created, invalid = http.StatusCreated, http.StatusUnprocessableEntity
	return []Noise{{
		Name:   "1 MB texts",
		action: "noise.write", args: text, want: created,
	}, {
		Name:   "1 MB lists",
		action: "noise.write", args: list("lines", `{"price":19.99}`, 62_000), want: created,
	}, {
		Name:   "1 MB lists of the wrong type",
		action: "noise.write", args: list("lines", "1", 500_000), want: invalid,
	}, {
		Name:   "Lists of 1,500 under a quadratic rule",
		action: "noise.compare", args: list("numbers", "1", 1500), want: created,
	}, {
		Name:   "Identical reads under fresh keys",
		action: "noise.read", args: `"text":"same"`, identical: true, want: created,
	}, {
		Name:   "Unread replies of 1 MB",
		action: "noise.write", args: text, unread: true,
	}}
}

// During calls measure while a second agent makes the noise, and ignores Retry-After.
func (d *Driver) During(ctx context.Context, noise Noise, measure func() error) error {
	if noise.unread {
		return d.whileUnread(ctx, noise, measure)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var clients sync.WaitGroup
	defer clients.Wait()
	defer cancel(nil)
	taken := make(chan struct{})
	firstTaken := sync.OnceFunc(func() { close(taken) })
	for range noisyClients {
		clients.Go(func() { cancel(d.keepSending(ctx, noise, firstTaken)) })
	}
	select {
	case <-taken:
		return errors.Join(measure(), context.Cause(ctx))
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (d *Driver) keepSending(ctx context.Context, noise Noise, taken func()) error {
	for {
		response, err := d.send(ctx, noise)
		if err != nil {
			return err
		}
		switch response.status {
		case noise.want:
			taken()
		case http.StatusTooManyRequests, http.StatusServiceUnavailable:
			time.Sleep(refusalPause)
		default:
			return fmt.Errorf("the noisy agent got %d: %s", response.status, response.start)
		}
	}
}

type noiseReply struct {
	status   int
	location string
	start    []byte // of the body
}

func (d *Driver) send(ctx context.Context, noise Noise) (noiseReply, error) {
	serial := d.serial.Add(1)
	id := serial
	if noise.identical {
		id = 0
	}
	start := fmt.Sprintf(`{"action":%q,"args":{"id":%d,`, noise.action, id)
	body := io.MultiReader(strings.NewReader(start), strings.NewReader(noise.args), strings.NewReader("}}"))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+d.Settings.Listen+"/v1/proposals", body)
	if err != nil {
		return noiseReply{}, err
	}
	request.ContentLength = int64(len(start) + len(noise.args) + len("}}"))
	request.Header.Set("Authorization", d.noisyAuthorization())
	request.Header.Set("Idempotency-Key", fmt.Sprint("noise-", serial))
	response, err := d.client.Do(request)
	if err != nil {
		return noiseReply{}, err
	}
	defer response.Body.Close()
	reply := noiseReply{status: response.StatusCode, location: response.Header.Get("Location")}
	if reply.start, err = io.ReadAll(io.LimitReader(response.Body, 500)); err != nil {
		return noiseReply{}, err
	}
	_, err = io.Copy(io.Discard, response.Body)
	return reply, err
}

func (d *Driver) noisyAuthorization() string { return "Bearer " + d.Settings.AgentToken + "-noisy" }

func (d *Driver) whileUnread(ctx context.Context, noise Noise, measure func() error) error {
	made, err := d.send(ctx, noise)
	if err != nil {
		return err
	}
	if made.status != http.StatusCreated {
		return fmt.Errorf("the noisy agent got %d: %s", made.status, made.start)
	}
	const format = "GET %s HTTP/1.1\r\nHost: gate\r\nAuthorization: %s\r\n\r\n"
	get := fmt.Sprintf(format, made.location, d.noisyAuthorization())
	for range unreadConnections {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", d.Settings.Listen)
		if err != nil {
			return err
		}
		defer conn.Close()
		if _, err := io.WriteString(conn, strings.Repeat(get, unreadReplies)); err != nil {
			return err
		}
	}
	return measure()
}

// answerRead is the executor of the noisy agent's reads. It is slow enough for them to overlap.
func answerRead(w http.ResponseWriter, r *http.Request) error {
	select {
	case <-time.After(time.Second):
	case <-r.Context().Done():
	}
	_ = reply(w, `{}`) // the target may have stopped
	return nil
}

// Clicks goes through that many lifecycles, one after another, and returns how long each click took to be answered.
func (d *Driver) Clicks(ctx context.Context, n int) ([]time.Duration, error) {
	clicks := make([]time.Duration, n)
	for i := range clicks {
		timing, err := d.runLifecycle(ctx)
		if err != nil {
			return nil, err
		}
		clicks[i] = timing.ClickToAnswer
	}
	return clicks, nil
}
