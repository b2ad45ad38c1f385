package delayq

import (
	"context"
	"fmt"
	"time"
)

const (
	partCommandsMax = 4096
	partBytesMax    = 4 << 20
)

// Batch sends many commands at once, in order. If any is invalid, none is sent. If any fails, the
// error is a *BatchError, and the results of the others hold.
func Batch[T any](ctx context.Context, c *Client, commands []Command[T]) ([]T, error) {
	var onPut func(string, map[string]string)
	if c.config.OnPut != nil {
		onPut = func(queue string, headers map[string]string) { c.config.OnPut(ctx, queue, headers) }
	}
	parts, wait, err := encodeParts(commands, onPut)
	if err != nil {
		return nil, err
	}
	through := c.channel
	if wait > 0 {
		// Another caller's command would end the wait of a TAKE.
		through = &channel{servers: c.servers}
		defer through.close(context.Canceled)
	}
	results := make([]T, len(commands))
	var failed *BatchError
	var broken error
	done := 0
	for _, part := range parts {
		var outcomes []outcome
		if broken == nil {
			outcomes = through.exchange(ctx, part, wait)
		} else {
			outcomes = failAll(len(part.ends), broken)
		}
		if last := outcomes[len(outcomes)-1].err; broken == nil && last != nil && codeOf(last) == "" {
			broken = &failure{ErrNotSent, fmt.Errorf("an earlier command failed: %v", last)}
		}
		for _, each := range outcomes {
			if each.err == nil {
				results[done], each.err = commands[done].decode(each.reply)
			}
			if each.err != nil {
				if failed == nil {
					failed = &BatchError{make([]error, len(commands))}
				}
				failed.Errors[done] = each.err
			}
			done++
		}
	}
	if failed != nil {
		return results, failed
	}
	return results, nil
}

// encodeParts cuts a batch up, so that a long one holds up no other caller.
func encodeParts[T any](commands []Command[T], onPut func(string, map[string]string)) (parts []part, wait time.Duration, err error) {
	const usualLineBytes = 96
	for len(commands) > 0 {
		count, size := 0, 0
		for ; count < len(commands) && count < partCommandsMax && size < partBytesMax; count++ {
			size += usualLineBytes + len(commands[count].payload)
		}
		p := part{make([]byte, 0, size), make([]int, count), make([]bool, count)}
		for i := range p.ends {
			if p.bytes, err = commands[i].encode(p.bytes, onPut); err != nil {
				return nil, 0, err
			}
			p.ends[i], p.repeatable[i] = len(p.bytes), commands[i].repeatable
			if commands[i].wait > wait {
				wait = commands[i].wait
			}
		}
		parts, commands = append(parts, p), commands[count:]
	}
	return parts, wait, nil
}

func call[T any](ctx context.Context, c *Client, one Command[T]) (result T, err error) {
	results, err := Batch(ctx, c, []Command[T]{one})
	if failed, ok := err.(*BatchError); ok {
		err = failed.Errors[0]
	}
	if len(results) > 0 {
		result = results[0]
	}
	return result, err
}

// Listing fetches its entries a page at a time. From Go 1.23 on, range over it. An error is the
// last thing that it yields.
type Listing[T any] func(yield func(T, error) bool)

// All fetches every entry.
func (l Listing[T]) All() (all []T, err error) {
	l(func(entry T, failed error) bool {
		if err = failed; err == nil {
			all = append(all, entry)
		}
		return true
	})
	return all, err
}

// page has its entries in one of its lists.
type page[T any] struct {
	Jobs, Queues, Events, Endpoints []T
	Next                            string
}

func listing[T any](ctx context.Context, c *Client, verb string, options []Option, names ...string) Listing[T] {
	return func(yield func(T, error) bool) {
		for given := options; ; {
			found, err := call(ctx, c, command(verb, document[page[T]], given, names...))
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, entry := range append(append(append(found.Jobs, found.Queues...), found.Events...), found.Endpoints...) {
				if !yield(entry, nil) {
					return
				}
			}
			if found.Next == "" {
				return
			}
			given = append([]Option{textOption("after", found.Next)}, options...)
		}
	}
}
