// What is particular to the Go client. The scenarios have what all clients share.
package delayq_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "delayq"
	"delayq/delayqtest"
)

var ctx = context.Background()

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func expect(t *testing.T, want string, got ...any) {
	t.Helper()
	if text := strings.TrimSpace(fmt.Sprintln(got...)); text != want {
		t.Errorf("got %q, want %q", text, want)
	}
}

func TestAJobIsPutChangedAndCancelled(t *testing.T) {
	c := delayqtest.Start(t).Client
	far := time.Date(2100, 1, 1, 0, 0, 0, 1, time.UTC)
	expect(t, "created", must(c.Put(ctx, "q", At(far), []int{1}, WithID("a"), WithAttempts(3))).Outcome)
	job := must(c.Get(ctx, "q", "a"))
	expect(t, "999ns [1] 3", job.Due.Sub(far), string(job.Payload), job.Fields["max_attempts"])
	expect(t, "exists", must(c.Put(ctx, "q", "1h", nil, WithID("a"))).Outcome)
	must(c.Update(ctx, "q", "a", []byte{255}, Without("attempts"), WithHeaders(map[string]string{"A": `"`})))
	job = must(c.Get(ctx, "q", "a"))
	expect(t, `[255] <nil> map[A:"]`, job.Payload, job.Fields["max_attempts"], job.Fields["headers"])
	expect(t, "true", must(c.Move(ctx, "q", "a", In(-time.Hour))).Due.Before(time.Now()))
	expect(t, "replaced", must(c.Put(ctx, "q", "1.5 hours", nil, WithID("a"), WithIfExists("replace"))).Outcome)
	expect(t, "in time not found", must(c.Cancel(ctx, "q", "a")), must(c.Cancel(ctx, "q", "a")))
	expect(t, "true true", errorOf(c.Get(ctx, "q", "a")) == ErrNotFound, errorOf(c.Move(ctx, "q", "a", "1h")) == ErrNotFound)
	events := must(c.History(ctx, "q").All())
	expect(t, "3 cancelled", len(events), events[0].Event)
}

func TestABadPutStoresNothing(t *testing.T) {
	c := delayqtest.Start(t).Client
	ended, cancel := context.WithCancel(ctx)
	cancel()
	err := errorOf(c.Put(ended, "q", "1h", nil))
	expect(t, "true true", errors.Is(err, ErrNotSent), errors.Is(err, context.Canceled))
	for i, bad := range []Command[Scheduled]{
		Put("q", At(time.Time{}), nil),
		Put("q", "1h\r\nPING", nil),
		Put("q", "1h", func() {}),
		Put("q", "1h", nil, WithID("\xff")),
		Put("q", "1h", nil, WithHeaders(map[string]string{"A": "\r\nPING"})),
		Put("q", "1h", nil, Without("a\nPING")),
		Put("q", "1h", nil, WithURL(strings.Repeat("x", 40000))),
	} {
		if err := errorOf(Batch(ctx, c, []Command[Scheduled]{Put("q", "1h", nil), bad})); !errors.Is(err, ErrInvalid) {
			t.Errorf("put %d gave %v", i, err)
		}
	}
	expect(t, "0", must(c.Stats(ctx, "")).Put)
}

func TestQueuesAreListedSteeredAndCopied(t *testing.T) {
	c := delayqtest.Start(t).Client
	batch := make([]Command[Scheduled], 5000)
	same := Put("q", In(time.Hour), 1)
	for i := range batch {
		batch[i] = same
	}
	batch[1] = Put("q", "5M", nil)
	put, err := Batch(ctx, c, batch)
	var failed *BatchError
	var refused *RefusedError
	expect(t, "true true", errors.As(err, &failed), errors.As(err, &refused))
	expect(t, "syntax <nil>", refused.Code, failed.Errors[2])
	jobs := must(c.List(ctx, "q", WithLimit(999)).All())
	expect(t, "4999 true", len(jobs), jobs[4998].ID == put[4999].ID)
	expect(t, "3600s,7200s", must(c.Settings(ctx, "q", WithBackoff(time.Hour, 2*time.Hour), WithRate("5/s")))["backoff"])
	expect(t, "<nil> <nil>", must(c.Settings(ctx, "q", Without("rate")))["rate"], c.Pause(ctx, "q"))
	queue := must(c.Queues(ctx).All())[0]
	expect(t, "q true <nil>", queue.Name, queue.Paused, c.Resume(ctx, "q"))
	expect(t, "[4999 0]", must(c.Timeline(ctx, "q", WithSpan(3*time.Hour), WithBuckets(2))).Counts)
	expect(t, "paused 30000", queue.Status, must(c.Trends(ctx, "q"))["step_ms"])
	must(c.Settings(ctx, "hooks", WithURL("https://example.com/a")))
	expect(t, "up", must(c.Endpoints(ctx, "hooks").All())[0]["state"])
	c.Dump(ctx, "q")(func(job StoredJob, _ error) bool {
		must(c.Restore(ctx, "copy", At(job.Due), job.Payload, WithID(job.ID), WithState("dead"), WithTried(2)))
		return false
	})
	expect(t, "1 true", must(c.Revive(ctx, "copy")), errors.As(errorOf(c.Purge(ctx, "q", WithGroup(""))), &refused))
	expect(t, "4999 4999", must(c.Purge(ctx, "q", WithDryRun(true))), must(c.Purge(ctx, "q")))
	expect(t, "[] <nil>", must(c.Cluster(ctx))["nodes"], c.Ping(ctx))
}

func TestTakenJobsAreAnsweredByReceipt(t *testing.T) {
	daemon := delayqtest.Start(t)
	c, taken := daemon.Client, make(chan *Job)
	go func() { taken <- must(c.Take(ctx, "q", WithWait(20*time.Second)))[0] }()
	must(c.Put(ctx, "q", "1h", "x", WithGroup("g")))
	daemon.Advance(time.Hour)
	job := <-taken
	expect(t, "x g 1", string(job.Payload), job.Meta().Group, job.Attempt)
	expect(t, "<nil> <nil>", c.Touch(ctx, job.Meta().Receipt), c.Answer(ctx, job.Meta().Receipt, RetryAfter(time.Hour, nil)))
	daemon.Advance(time.Hour)
	job = must(c.Take(ctx, "q"))[0]
	expect(t, "2 <nil> true", job.Attempt, c.Answer(ctx, job.Meta().Receipt, nil), c.Touch(ctx, job.Meta().Receipt) == ErrNotFound)
}

func TestHandlersThatBlockAllStart(t *testing.T) {
	const concurrency = 200
	c, batch := delayqtest.Start(t).Client, make([]Command[Scheduled], concurrency)
	for i := range batch {
		batch[i] = Put("q", In(0), nil)
	}
	must(Batch(ctx, c, batch))
	working, stop := context.WithTimeout(ctx, 15*time.Second)
	defer stop()
	var started atomic.Int64
	must(0, c.Work(working, "q", WorkOptions{Concurrency: concurrency}, func(context.Context, *Job) error {
		if started.Add(1) == concurrency {
			stop()
		}
		<-working.Done()
		return nil
	}))
	expect(t, "context canceled 200", working.Err(), must(c.Stats(ctx, "q")).Acked)
}

func TestHooksPanicsAndTimeouts(t *testing.T) {
	type key struct{}
	c := must(New(Config{
		Server: delayqtest.Start(t).Address,
		Logger: log.New(io.Discard, "", 0),
		OnPut: func(ctx context.Context, _ string, headers map[string]string) {
			headers["Trace"] = ctx.Value(key{}).(string)
		},
		OnHandle: func(ctx context.Context, job *Job, handle Handler) error {
			return handle(context.WithValue(ctx, key{}, job.Meta().Headers["Trace"]), job)
		},
	}))
	for _, id := range []string{"panic", "slow"} {
		must(c.Put(context.WithValue(ctx, key{}, "t1"), "q", In(0), nil, WithID(id)))
	}
	working, stop := context.WithCancel(ctx)
	defer stop()
	must(0, c.Work(working, "q", WorkOptions{Timeout: time.Second}, func(ctx context.Context, job *Job) error {
		if job.ID == "panic" {
			panic(ctx.Value(key{}))
		}
		stop()
		<-ctx.Done()
		return ctx.Err()
	}))
	expect(t, "panic: t1", must(c.Get(ctx, "q", "panic")).LastError[:9])
	expect(t, "timed out after 1s", must(c.Get(ctx, "q", "slow")).LastError[:18])
	var refused *RefusedError
	expect(t, "true", errors.As(c.Work(ctx, "a*b", WorkOptions{}, nil), &refused))
}
