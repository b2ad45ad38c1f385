// Package delayq is the client for delayq, a durable delay queue.
package delayq

import (
	"context"
	"log"
	"time"
)

// Config may be left empty. What it lacks comes from the DELAYQ_* variables, or has a default.
type Config struct {
	// Server is HOST:PORT, tls://HOST:PORT or unix:PATH; or several, with commas between.
	Server string
	Token  string
	// TokenFile is read at each connection, so that a token can be rotated.
	TokenFile string
	// CAFile has PEM certificates to trust, in place of the system's.
	CAFile string
	// Timeout is how long a call waits for a connection, and then for its reply: 10 s by default.
	Timeout time.Duration
	// Logger hears of failed jobs and lost connections: log.Default() by default.
	Logger *log.Logger
	// OnPut may add headers to each job that is put.
	OnPut func(ctx context.Context, queue string, headers map[string]string)
	// OnHandle runs around each handler, which it must call.
	OnHandle func(ctx context.Context, job *Job, handle Handler) error
}

// Client is meant to be shared: calls from many goroutines are pipelined on one connection.
type Client struct {
	config  Config
	servers *servers
	channel *channel
}

// New checks the settings. The client connects when first needed.
func New(config Config) (*Client, error) {
	if config.Logger == nil {
		config.Logger = log.Default()
	}
	servers, err := newServers(config)
	if err != nil {
		return nil, err
	}
	return &Client{config, servers, &channel{servers: servers}}, nil
}

// Close waits for the calls in flight, and closes the connection. A later call opens another.
func (c *Client) Close() error {
	c.channel.close(nil)
	return nil
}

// Put stores a job. Its payload is a []byte, a string, or any other value as JSON.
func (c *Client) Put(ctx context.Context, queue string, when When, payload any, options ...Option) (Scheduled, error) {
	return call(ctx, c, Put(queue, when, payload, options...))
}

// Cancel removes a job, and says whether that was in time.
func (c *Client) Cancel(ctx context.Context, queue, id string) (Cancellation, error) {
	return call(ctx, c, Cancel(queue, id))
}

// Move gives a job a new time and fresh attempts.
func (c *Client) Move(ctx context.Context, queue, id string, when When, options ...Option) (Scheduled, error) {
	return call(ctx, c, Move(queue, id, when, options...))
}

// Update changes a job's options and, unless it is nil, its payload. The job keeps its time.
func (c *Client) Update(ctx context.Context, queue, id string, payload any, options ...Option) (Scheduled, error) {
	return call(ctx, c, Update(queue, id, payload, options...))
}

// Get returns a job with its payload.
func (c *Client) Get(ctx context.Context, queue, id string) (StoredJob, error) {
	return call(ctx, c, Get(queue, id))
}

// List walks through a queue's jobs, soonest first. WithLimit is the size of a page.
func (c *Client) List(ctx context.Context, queue string, options ...Option) Listing[StoredJob] {
	return listing[StoredJob](ctx, c, "LIST", options, queue)
}

// Queues walks through the queues, in name order.
func (c *Client) Queues(ctx context.Context, options ...Option) Listing[Queue] {
	return listing[Queue](ctx, c, "QUEUES", options)
}

// History walks through what has happened to a queue's jobs, newest first.
func (c *Client) History(ctx context.Context, queue string, options ...Option) Listing[Event] {
	return listing[Event](ctx, c, "HISTORY", options, queue)
}

// Dump walks through a queue's jobs, with all that Restore needs.
func (c *Client) Dump(ctx context.Context, queue string, options ...Option) Listing[StoredJob] {
	return listing[StoredJob](ctx, c, "DUMP", options, queue)
}

// Restore stores a job with its past, as Dump showed it.
func (c *Client) Restore(ctx context.Context, queue string, when When, payload any, options ...Option) (Scheduled, error) {
	return call(ctx, c, Restore(queue, when, payload, options...))
}

// Stats returns the counters of a queue or, for "", of the daemon.
func (c *Client) Stats(ctx context.Context, queue string) (Stats, error) {
	return call(ctx, c, command("STATS", document[Stats], nil, unlessEmpty(queue)...))
}

// Timeline counts the waiting jobs of a queue or, for "", of all.
func (c *Client) Timeline(ctx context.Context, queue string, options ...Option) (Timeline, error) {
	return call(ctx, c, command("TIMELINE", document[Timeline], options, unlessEmpty(queue)...))
}

// Trends has the recent rates, backlog and lateness of a queue or, for "", of all.
func (c *Client) Trends(ctx context.Context, queue string, options ...Option) (Fields, error) {
	return call(ctx, c, command("TRENDS", document[Fields], options, unlessEmpty(queue)...))
}

// Endpoints walks through the places that a queue's webhooks go to, with their states.
func (c *Client) Endpoints(ctx context.Context, queue string, options ...Option) Listing[Fields] {
	return listing[Fields](ctx, c, "ENDPOINTS", options, queue)
}

// Settings changes those of a queue's settings that are given, and returns them all.
func (c *Client) Settings(ctx context.Context, queue string, changes ...Option) (Fields, error) {
	settings := command("QUEUE", document[Fields], changes, queue)
	settings.repeatable = len(changes) == 0
	return call(ctx, c, settings)
}

// Pause stops a queue's deliveries.
func (c *Client) Pause(ctx context.Context, queue string) error { return c.do(ctx, "PAUSE", queue) }

// Resume lets a paused queue deliver again.
func (c *Client) Resume(ctx context.Context, queue string) error { return c.do(ctx, "RESUME", queue) }

// Revive makes dead jobs ready, all or those that match, and counts them.
func (c *Client) Revive(ctx context.Context, queue string, options ...Option) (int, error) {
	return call(ctx, c, command("REVIVE", count, options, queue))
}

// Purge removes jobs, all or those that match, and counts them.
func (c *Client) Purge(ctx context.Context, queue string, options ...Option) (int, error) {
	return call(ctx, c, command("PURGE", count, options, queue))
}

// Take leases jobs that are due. Nothing renews these leases: Answer each by its receipt.
func (c *Client) Take(ctx context.Context, queue string, options ...Option) ([]*Job, error) {
	take := command("TAKE", takenJobs, options, queue)
	for _, option := range options {
		if option.name == "wait" {
			take.wait, _ = time.ParseDuration(option.value)
		}
	}
	return call(ctx, c, take)
}

// Answer ends a taken job's delivery as a worker does whose handler has returned this result.
func (c *Client) Answer(ctx context.Context, receipt string, result error) error {
	_, err := call(ctx, c, Answer(receipt, result))
	return err
}

// Touch starts a taken job's lease again.
func (c *Client) Touch(ctx context.Context, receipt string) error { return c.do(ctx, "TOUCH", receipt) }

// Cluster returns the nodes and shards of a cluster.
func (c *Client) Cluster(ctx context.Context) (Fields, error) {
	return call(ctx, c, command("CLUSTER", document[Fields], nil))
}

// Ping sees that the daemon answers.
func (c *Client) Ping(ctx context.Context) error { return c.do(ctx, "PING") }

// Advance moves the clock of a daemon that has --test-clock, and returns the new time once all that
// fell due on the way is ready.
func (c *Client) Advance(ctx context.Context, by time.Duration) (time.Time, error) {
	clock, err := call(ctx, c, command("ADVANCE", document[struct{ Now time.Time }], nil, string(In(by))))
	return clock.Now, err
}

func (c *Client) do(ctx context.Context, verb string, names ...string) error {
	_, err := call(ctx, c, command(verb, nothing, nil, names...))
	return err
}

func unlessEmpty(queue string) []string {
	if queue == "" {
		return nil
	}
	return []string{queue}
}
