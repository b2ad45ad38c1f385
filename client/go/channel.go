package delayq

import (
	"context"
	"errors"
	"sync"
	"time"
)

// part is commands that are sent together.
type part struct {
	bytes      []byte
	ends       []int
	repeatable []bool
}

// channel is the connection that a client's callers share, and the rules for sending again.
type channel struct {
	servers *servers
	mu      sync.Mutex
	latest  *dialling
}

type dialling struct {
	done       chan struct{}
	connection *connection
	err        error
}

func mayRepeat(err error, repeatable bool) bool {
	if errors.Is(err, ErrOutcomeUnknown) {
		return repeatable
	}
	return errors.Is(err, ErrNotSent) || codeOf(err) == "unavailable"
}

// exchange tries until the timeout. Only the end of the part goes again, which keeps its order.
func (c *channel) exchange(ctx context.Context, p part, wait time.Duration) []outcome {
	deadline := time.Now().Add(c.servers.timeout)
	outcomes := c.try(ctx, p, 0, wait)
	for first, latest, failures := 0, outcomes, 0; ; failures++ {
		kept := len(latest)
		for kept > 0 && mayRepeat(latest[kept-1].err, p.repeatable[first+kept-1]) {
			kept--
		}
		first += kept
		if first == len(outcomes) || time.Now().After(deadline) {
			return outcomes
		}
		paused := time.NewTimer(pause(failures))
		select {
		case <-paused.C:
		case <-ctx.Done():
			paused.Stop()
		}
		latest = c.try(ctx, p, first, wait)
		for i, each := range latest {
			// A later failure says nothing of an earlier try.
			if each.err == nil || !errors.Is(outcomes[first+i].err, ErrOutcomeUnknown) {
				outcomes[first+i] = each
			}
		}
		if ctx.Err() != nil {
			return outcomes
		}
	}
}

func (c *channel) try(ctx context.Context, p part, first int, wait time.Duration) []outcome {
	count, bytes, limit := len(p.ends)-first, p.bytes, c.servers.silence
	if first > 0 {
		bytes = bytes[p.ends[first-1]:]
	}
	for _, repeatable := range p.repeatable[first:] {
		if !repeatable {
			limit = c.servers.timeout
		}
	}
	connection, err := c.connect(ctx)
	if err != nil {
		return failAll(count, err)
	}
	outcomes := connection.ask(ctx, bytes, count, limit+wait)
	if codeOf(outcomes[count-1].err) == "unavailable" {
		c.servers.leave(connection)
	}
	return outcomes
}

// connect shares one dial among all who wait, so no caller's context may end it.
func (c *channel) connect(ctx context.Context) (*connection, error) {
	if ctx.Err() != nil {
		return nil, &failure{ErrNotSent, ctx.Err()}
	}
	c.mu.Lock()
	d := c.latest
	if d == nil || isClosed(d.done) && (d.err != nil || !d.connection.isOpen()) {
		d = &dialling{done: make(chan struct{})}
		c.latest = d
		go func() {
			d.connection, d.err = c.servers.dial(context.Background())
			close(d.done)
		}()
	}
	c.mu.Unlock()
	select {
	case <-d.done:
		return d.connection, d.err
	case <-ctx.Done():
		return nil, &failure{ErrNotSent, ctx.Err()}
	}
}

// close waits for the replies that are owed, unless it is given a reason not to.
func (c *channel) close(why error) {
	c.mu.Lock()
	d := c.latest
	c.mu.Unlock()
	end := func() {
		if <-d.done; d.err == nil && why != nil {
			d.connection.abort(why)
		} else if d.err == nil {
			d.connection.close()
			<-d.connection.broken
		}
	}
	if d != nil && why != nil {
		go end()
	} else if d != nil {
		end()
	}
}

func isClosed(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}
