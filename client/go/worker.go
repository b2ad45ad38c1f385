package delayq

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"time"
)

const (
	leaseDefault     = 30 * time.Second
	renewalsPerLease = 3
	renewEveryMax    = time.Second
)

var errGoexit = errors.New("the handler ended its goroutine")

// Handler does a job's work. Return nil to finish the job, an error to have it retried, or the
// result of RetryAfter, Snooze or GiveUp. A panic counts as an error.
type Handler func(ctx context.Context, job *Job) error

// WorkOptions may be left empty.
type WorkOptions struct {
	// Concurrency is the most jobs to run at once: 1 by default.
	Concurrency int
	// Lease is how long this process may freeze before its jobs go to another: 30 s by default.
	Lease time.Duration
	// Timeout, if set, fails an attempt after so long, and ends its handler's context.
	Timeout time.Duration
}

// Work runs the handler for each job until the context ends. It then waits for running handlers,
// whose own contexts go on, and returns nil. It connects again after each break, and returns an
// error only if the daemon refuses it.
func (c *Client) Work(ctx context.Context, queue string, options WorkOptions, handler Handler) error {
	if options.Concurrency == 0 {
		options.Concurrency = 1
	}
	if options.Lease == 0 {
		options.Lease = leaseDefault
	}
	if options.Concurrency < 0 || options.Lease < time.Millisecond || options.Timeout < 0 {
		return invalid("the concurrency, the lease or the timeout is too small")
	}
	sub := command("SUB", nothing, []Option{durationOption("lease", options.Lease), flagOption("meta", true)}, queue)
	subscribe, err := sub.encode(nil, nil)
	if err != nil {
		return err
	}
	w := &worker{
		Client: c, WorkOptions: options, queue: queue, subscribe: strings.TrimSpace(string(subscribe)), handler: handler,
		values: valuesOf{ctx}, wake: make(chan struct{}, 1), idle: make(chan bool),
		leases: newLeases(c.config.Logger),
	}
	return w.run(ctx)
}

// valuesOf has a context's values, and never ends.
type valuesOf struct{ context.Context }

func (valuesOf) Deadline() (time.Time, bool) { return time.Time{}, false }
func (valuesOf) Done() <-chan struct{}       { return nil }
func (valuesOf) Err() error                  { return nil }

type worker struct {
	*Client
	WorkOptions
	queue     string
	subscribe string // without its prefetch
	handler   Handler
	values    context.Context
	wake      chan struct{}
	idle      chan bool // wakes a goroutine that has no job

	mu         sync.Mutex
	leases     *leases
	connection *connection
	prefetch   int // as the daemon was last told
	refusal    error
	isWaking   bool // a goroutine is on its way to the waiting jobs
}

// locked changes the worker's state, and has run look at it.
func (w *worker) locked(change func()) {
	w.mu.Lock()
	change()
	// One at a time, and each wakes the next as it takes a job. So quick jobs share a few goroutines.
	if !w.isWaking && w.leases.canStart(w.Concurrency) {
		w.isWaking = true
		select {
		case w.idle <- true:
		default:
			go w.serve()
		}
	}
	hasNews := len(w.leases.unsent) > 0 || w.leases.isStopping || w.room() != w.prefetch
	w.mu.Unlock()
	if hasNews {
		notify(w.wake)
	}
}

func (w *worker) run(ctx context.Context) error {
	connecting, disconnect := context.WithCancel(context.Background())
	defer disconnect()
	go w.stayConnected(connecting)
	renewals := time.NewTicker(shorter(w.Lease/renewalsPerLease, renewEveryMax))
	defer renewals.Stop()
	var patience <-chan time.Time
	for stop, isOver := ctx.Done(), false; !isOver; {
		isRenewalDue := false
		select {
		case <-w.wake:
			runtime.Gosched() // so that handlers which are about to end share the ACK
		case <-renewals.C:
			isRenewalDue = true
		case <-stop:
			stop = nil
			w.locked(w.stop)
		case <-patience:
			w.config.Logger.Print("delayq: some answers did not reach the daemon, so their jobs will come again")
			isOver = true
		}
		w.mu.Lock()
		w.resize() // first, or a job that is released would come straight back
		if w.connection != nil && isRenewalDue {
			w.leases.renew(w.send)
			w.send("PING", func(outcome) {})
		} else if w.connection != nil {
			w.leases.flush(w.send)
		}
		isIdle := w.leases.isStopping && w.leases.running == 0
		isOver = isOver || isIdle && w.leases.unconfirmed == 0
		w.mu.Unlock()
		if isIdle && patience == nil {
			patience = time.After(w.servers.timeout)
		}
	}
	w.mu.Lock()
	last, refusal := w.connection, w.refusal
	close(w.idle) // no job starts after a stop
	w.mu.Unlock()
	if last != nil {
		last.ask(connecting, []byte("QUIT\r\n"), 1, w.servers.silence)
	}
	return refusal
}

func (w *worker) stop() {
	if w.connection != nil && !w.leases.isStopping {
		w.send("UNSUB "+w.queue, func(outcome) {})
	}
	w.leases.isStopping = true
	w.leases.releaseWaiting()
}

func (w *worker) room() int { return w.Concurrency - len(w.leases.detached) }

func (w *worker) subscription() string {
	if w.prefetch = w.room(); w.prefetch == 0 {
		return "UNSUB " + w.queue
	}
	return fmt.Sprintf("%s prefetch=%d", w.subscribe, w.prefetch)
}

func (w *worker) resize() {
	c := w.connection
	if c == nil || w.leases.isStopping || w.room() == w.prefetch {
		return
	}
	if w.room() < w.prefetch {
		w.leases.releaseWaiting()
	}
	w.send(w.subscription(), func(result outcome) {
		if result.err != nil {
			go c.abort(result.err) // it calls back, and so needs the lock
		}
	})
}

func (w *worker) send(line string, onReply func(outcome)) {
	w.connection.send([]byte(line+"\r\n"), 1, w.servers.silence, func(outcomes []outcome) {
		w.locked(func() { onReply(outcomes[0]) })
	})
}

func (w *worker) stayConnected(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; failures++ {
		c, err := w.servers.dial(ctx)
		if err == nil {
			if err = w.attach(c); err == nil {
				failures = 0
				select {
				case <-c.broken:
				case <-ctx.Done():
				}
				err = errors.New("the worker has ended")
			}
			if c.abort(err); codeOf(err) == "" {
				err = c.why
			}
		}
		w.locked(func() {
			w.connection = nil
			w.leases.disconnect()
			if !isPassing(err) {
				w.refusal = err
				w.stop()
			} else if failures == 0 && !w.leases.isStopping {
				w.config.Logger.Printf("delayq: the worker for %s has no connection: %v", w.queue, err)
			}
		})
		select {
		case <-time.After(pause(failures)):
		case <-ctx.Done():
		}
	}
}

func (w *worker) attach(c *connection) error {
	c.mu.Lock()
	c.onJobs = func(jobs []delivery) {
		w.locked(func() {
			for i := 0; w.connection == c && i < len(jobs); i++ {
				w.leases.add(jobs[i].tag, jobs[i].job)
			}
		})
	}
	c.mu.Unlock()
	subscribed := make(chan error, 1)
	w.locked(func() {
		w.connection = c
		// Answers go first, so that the jobs which they end are not delivered again.
		w.leases.renew(w.send)
		if w.leases.isStopping {
			subscribed <- nil
			return
		}
		w.send(w.subscription(), func(result outcome) { subscribed <- result.err })
	})
	return <-subscribed
}

// serve stays for more jobs, since a new goroutine spends longer on growing its stack than on a job.
func (w *worker) serve() {
	for isWoken := true; isWoken; isWoken = <-w.idle {
		var next *lease
		w.locked(func() { w.isWaking, next = false, w.leases.start(w.Concurrency) })
		for next != nil {
			w.handle(next)
			w.locked(func() { next = w.leases.start(w.Concurrency) })
		}
	}
}

func (w *worker) finish(each *lease, err error) {
	with, isChosen := answerTo(err)
	counts := false
	w.locked(func() { counts = w.leases.answer(each, with) })
	if counts && !isChosen {
		w.config.Logger.Printf("delayq: job %s of queue %s failed: %v", each.firing.id, each.firing.queue, err)
	}
}

func (w *worker) handle(each *lease) {
	ctx, err := w.values, errGoexit
	if w.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, w.Timeout)
		defer cancel()
		defer time.AfterFunc(w.Timeout, func() { w.finish(each, fmt.Errorf("timed out after %v", w.Timeout)) }).Stop()
	}
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		} else if err != nil && ctx.Err() != nil {
			err = fmt.Errorf("timed out after %v: %w", w.Timeout, err)
		}
		w.finish(each, err)
	}()
	if w.config.OnHandle != nil {
		err = w.config.OnHandle(ctx, each.job, w.handler)
	} else {
		err = w.handler(ctx, each.job)
	}
}
