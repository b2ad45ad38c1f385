// The rows of groups/languages.c, from Go: rates SERVER SECONDS BYTES
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"
	"sort"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"delayq"
)

// The concurrency is the prefetch of the C generator.
const concurrency, duePerSecond = 1024, 1000

var (
	ctx     = context.Background()
	client  = must(delayq.New(delayq.Config{Server: os.Args[1]}))
	round   = must(time.ParseDuration(os.Args[2] + "s"))
	payload = any(make([]byte, must(strconv.Atoi(os.Args[3]))))
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// put has each lane wait for its last batch.
func put(lanes, size int, delay time.Duration) (count int, perSecond float64) {
	var total atomic.Int64
	var running sync.WaitGroup
	began := time.Now()
	for running.Add(lanes); lanes > 0; lanes-- {
		go func() {
			defer running.Done()
			batch := make([]delayq.Command[delayq.Scheduled], size)
			for isFirst := true; isFirst || time.Since(began) < round; isFirst = false {
				for i := range batch {
					batch[i] = delayq.Put("q", delayq.In(delay), payload)
				}
				total.Add(int64(len(must(delayq.Batch(ctx, client, batch)))))
			}
		}()
	}
	running.Wait()
	return int(total.Load()), float64(total.Load()) / time.Since(began).Seconds()
}

func putRate(lanes, size int) float64 {
	count, perSecond := put(lanes, size, 2*time.Hour)
	if purged := must(client.Purge(ctx, "q")); purged != count {
		log.Fatalf("%d jobs were put, and %d are there", count, purged)
	}
	return perSecond
}

func work(count int, onJob func(place int64, job *delayq.Job)) float64 {
	working, stop := context.WithCancel(ctx)
	defer stop()
	var seen atomic.Int64
	began := time.Now()
	must(0, client.Work(working, "q", delayq.WorkOptions{Concurrency: concurrency}, func(_ context.Context, job *delayq.Job) error {
		place := seen.Add(1)
		if onJob(place-1, job); place == int64(count) {
			stop()
		}
		return nil
	}))
	return float64(count) / time.Since(began).Seconds()
}

func main() {
	fmt.Print("figures ", putRate(1, 1), putRate(50, 1), putRate(8, 256), " ")
	backlog, _ := put(8, 256, 0)
	perSecond := work(backlog, func(int64, *delayq.Job) {})

	lateUs := make([]float64, int(math.Ceil(round.Seconds()))*duePerSecond)
	batch := make([]delayq.Command[delayq.Scheduled], len(lateUs))
	first := time.Now().Truncate(time.Second).Add(2 * time.Second)
	for i := range batch {
		batch[i] = delayq.Put("q", delayq.At(first.Add(time.Duration(i)*time.Millisecond)), payload)
	}
	must(delayq.Batch(ctx, client, batch))
	work(len(batch), func(place int64, job *delayq.Job) { lateUs[place] = float64(time.Since(job.Due).Microseconds()) })
	sort.Float64s(lateUs)
	fmt.Println(perSecond, lateUs[len(lateUs)/2-1], lateUs[len(lateUs)*99/100-1])
}
