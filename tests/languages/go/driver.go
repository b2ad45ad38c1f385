// The driver on the Go client. See ../drivers.h.
package main

import (
	"bufio"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"time"

	"delayq"
)

func number(word string) int {
	value, _ := strconv.Atoi(word)
	return value
}

func unhex(word string) string {
	bytes, _ := hex.DecodeString(word[1:])
	return string(bytes)
}

func handle(_ context.Context, job *delayq.Job) error {
	fmt.Printf("start x%x %d x%x\n", job.ID, job.Attempt, job.Payload)
	for order := string(job.Payload); order == "hold" || order == "block"; time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(os.Args[2]); err == nil {
			break
		}
	}
	return map[string]error{
		"fail":    errors.New("no\r\nQUIT"),
		"retry":   delayq.RetryAfter(time.Hour, nil),
		"snooze":  delayq.Snooze(time.Hour),
		"give-up": delayq.GiveUp(errors.New("never")),
	}[string(job.Payload)]
}

func call(client *delayq.Client, words []string) string {
	var err error
	if words[0] == "put" {
		var options []delayq.Option
		if words[2] != "-" {
			options = append(options, delayq.WithID(unhex(words[2])))
		}
		if words[4] != "-" {
			options = append(options, delayq.WithGroup(unhex(words[4])))
		}
		_, err = client.Put(context.Background(), unhex(words[1]), delayq.In(0), unhex(words[3]), options...)
	} else {
		_, err = client.Cancel(context.Background(), unhex(words[1]), unhex(words[2]))
	}
	var refused *delayq.RefusedError
	if errors.As(err, &refused) {
		return "refused " + refused.Code
	}
	for kind, name := range map[error]string{
		nil: "ok", delayq.ErrInvalid: "invalid", delayq.ErrNotSent: "not-sent", delayq.ErrOutcomeUnknown: "unknown",
	} {
		if errors.Is(err, kind) {
			return name
		}
	}
	return err.Error()
}

func main() {
	client, err := delayq.New(delayq.Config{Timeout: time.Duration(number(os.Args[1])) * time.Millisecond})
	if err != nil {
		log.Fatal(err)
	}
	working, stop := context.WithCancel(context.Background())
	defer stop()
	ended := make(chan error)
	lines := bufio.NewScanner(os.Stdin)
	for lines.Buffer(nil, 1<<20); lines.Scan(); {
		switch words := strings.Fields(lines.Text()); words[0] {
		case "work":
			options := delayq.WorkOptions{Concurrency: number(words[2]), Lease: time.Duration(number(words[3])) * time.Millisecond}
			go func() { ended <- client.Work(working, words[1], options, handle) }()
		case "stop":
			stop()
			if err := <-ended; err != nil {
				log.Fatal(err)
			}
			fmt.Println("stopped")
		default:
			fmt.Println(words[0], call(client, words))
		}
	}
}
