package delayq

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	readBufferBytes = 64 << 10
	replyBytesMax   = 256 << 20
)

var errForeign = errors.New("the answer is not in delayq's protocol; check the port")

type outcome struct {
	reply string
	err   error
}

func failAll(count int, err error) []outcome {
	outcomes := make([]outcome, count)
	for i := range outcomes {
		outcomes[i].err = err
	}
	return outcomes
}

type delivery struct {
	tag string
	job *Job
}

type pending struct {
	outcomes []outcome // full once it has its capacity
	done     func([]outcome)
	timer    *time.Timer
}

// connection is one socket, on which any number of goroutines pipeline their commands. No caller
// blocks on the socket itself. Once broken, it stays so.
type connection struct {
	address string
	socket  net.Conn // the one beneath TLS, since closing that never waits for a stuck write
	wake    chan struct{}
	broken  chan struct{}

	mu        sync.Mutex
	onJobs    func([]delivery)
	unsent    []byte
	pending   []*pending
	isClosing bool
	why       error
}

func newConnection(address string, socket, top net.Conn) *connection {
	c := &connection{address: address, socket: socket, wake: make(chan struct{}, 1), broken: make(chan struct{})}
	go func() { c.abort(c.read(bufio.NewReaderSize(top, readBufferBytes))) }()
	go func() { c.abort(c.write(top)) }()
	return c
}

func (c *connection) isOpen() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.isClosing
}

// send has done called, on another goroutine, with an outcome for each command. Replies come in
// order, so a late one breaks the connection.
func (c *connection) send(commands []byte, count int, limit time.Duration, done func([]outcome)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isClosing {
		go done(failAll(count, &failure{ErrNotSent, errors.New(c.address + " has gone")}))
		return
	}
	timer := time.AfterFunc(limit, func() { c.abort(fmt.Errorf("no reply in %v", limit)) })
	c.pending = append(c.pending, &pending{make([]outcome, 0, count), done, timer})
	c.unsent = append(c.unsent, commands...)
	notify(c.wake)
}

func (c *connection) ask(ctx context.Context, commands []byte, count int, limit time.Duration) []outcome {
	answered := make(chan []outcome, 1)
	c.send(commands, count, limit, func(outcomes []outcome) { answered <- outcomes })
	select {
	case outcomes := <-answered:
		return outcomes
	case <-ctx.Done():
		return failAll(count, &failure{ErrOutcomeUnknown, ctx.Err()})
	}
}

// close takes no more commands, and closes once those that were sent have their replies.
func (c *connection) close() {
	c.mu.Lock()
	c.isClosing = true
	isIdle := len(c.pending) == 0
	c.mu.Unlock()
	if isIdle {
		c.abort(net.ErrClosed)
	}
}

func (c *connection) abort(why error) {
	c.mu.Lock()
	if c.why != nil {
		c.mu.Unlock()
		return
	}
	unanswered := c.pending
	c.pending, c.isClosing, c.why = nil, true, fmt.Errorf("%s: %w", c.address, why)
	c.mu.Unlock()
	c.socket.Close()
	defer close(c.broken)
	for _, p := range unanswered {
		p.timer.Stop()
		missing := cap(p.outcomes) - len(p.outcomes)
		p.done(append(p.outcomes, failAll(missing, &failure{ErrOutcomeUnknown, c.why})...))
	}
}

func (c *connection) write(to io.Writer) error {
	var bytes []byte
	for {
		select {
		case <-c.broken:
			return net.ErrClosed
		case <-c.wake:
		}
		c.mu.Lock()
		bytes, c.unsent = c.unsent, bytes[:0]
		c.mu.Unlock()
		if _, err := to.Write(bytes); err != nil {
			return err
		}
	}
}

func (c *connection) read(from *bufio.Reader) error {
	// Jobs that came together are passed on together, and so tend to share one ACK.
	for jobs := []delivery(nil); ; {
		if len(jobs) > 0 && from.Buffered() == 0 {
			c.mu.Lock()
			onJobs := c.onJobs
			c.mu.Unlock()
			if onJobs == nil {
				return errForeign
			}
			onJobs(jobs)
			jobs = jobs[:0]
		}
		line, err := readLine(from)
		switch status, rest, _ := strings.Cut(line, " "); {
		case err != nil:
		case status == "OK" || status == "EXISTS" || status == "NOT_FOUND":
			err = c.settle(outcome{reply: line})
		case status == "ERR":
			code, message, _ := strings.Cut(rest, " ")
			err = c.settle(outcome{err: &RefusedError{code, message}})
		case status == "JOB":
			var job delivery
			job, err = readJob(from, rest)
			jobs = append(jobs, job)
		default:
			err = errForeign
		}
		if err == io.EOF || err == io.ErrUnexpectedEOF {
			return errors.New("the daemon closed the connection")
		} else if err != nil {
			return err
		}
	}
}

func readLine(from *bufio.Reader) (string, error) {
	var line strings.Builder
	for line.Len() < replyBytesMax {
		piece, err := from.ReadSlice('\n')
		line.Write(piece)
		if err != bufio.ErrBufferFull {
			return strings.TrimSuffix(line.String(), "\r\n"), err
		}
	}
	return "", errForeign
}

func readJob(from *bufio.Reader, line string) (delivery, error) {
	var words [7]string // tag, queue, id, due, attempt, bytes, meta
	split(line, words[:])
	dueMs, badDue := strconv.ParseInt(words[3], 10, 64)
	attempt, badAttempt := strconv.Atoi(words[4])
	size, badSize := strconv.Atoi(words[5])
	if badDue != nil || badAttempt != nil || badSize != nil || size < 0 || size > payloadBytesMax {
		return delivery{}, errForeign
	}
	payload := make([]byte, size+len("\r\n"))
	_, err := io.ReadFull(from, payload)
	if err == nil && string(payload[size:]) != "\r\n" {
		err = errForeign
	}
	return delivery{words[0], &Job{
		Queue: words[1], ID: words[2], Due: time.UnixMilli(dueMs), Attempt: attempt,
		Payload: payload[:size:size], metaText: words[6],
	}}, err
}

func (c *connection) settle(result outcome) error {
	c.mu.Lock()
	if len(c.pending) == 0 {
		c.mu.Unlock()
		if result.err != nil {
			return result.err // a daemon that turns a connection away says why
		}
		return errForeign
	}
	p := c.pending[0]
	p.outcomes = append(p.outcomes, result)
	isFull := len(p.outcomes) == cap(p.outcomes)
	if isFull {
		c.pending[0], c.pending = nil, c.pending[1:]
	}
	isOver := c.isClosing && len(c.pending) == 0
	c.mu.Unlock()
	if isFull {
		p.timer.Stop()
		p.done(p.outcomes)
	}
	if isOver {
		return net.ErrClosed
	}
	return nil
}

func notify(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
