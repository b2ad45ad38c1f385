package delayq

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// Command is a command as a value, for Batch: its words, and how to read its reply.
type Command[T any] struct {
	request
	decode func(reply string) (T, error)
}

type request struct {
	verb       string
	names      int // how many of the next two it has
	subject    string
	id         string
	makesID    bool // as it is encoded, so each use of the command makes a job
	options    []Option
	when       *When
	ending     string
	payload    []byte // nil if the command has none
	repeatable bool   // a second one is harmless, so it is sent again if its outcome is unknown
	wait       time.Duration
	err        error
}

func command[T any](verb string, decode func(string) (T, error), options []Option, names ...string) Command[T] {
	r := request{verb: verb, names: len(names), options: options, repeatable: readingVerbs[verb]}
	if len(names) > 0 {
		r.subject = names[0]
	}
	if len(names) > 1 {
		r.id = names[1]
	}
	return Command[T]{r, decode}
}

// encode adds the command's bytes. onPut may be nil.
func (r *request) encode(to []byte, onPut func(string, map[string]string)) ([]byte, error) {
	l := line{append(to, r.verb...), r.err}
	if r.names > 0 {
		l.name("a queue's name or a receipt", r.subject)
	}
	if r.names > 1 {
		l.name("an id", r.id)
	}
	if r.payload != nil {
		l.bytes = strconv.AppendInt(append(l.bytes, " bytes="...), int64(len(r.payload)), 10)
	}
	if r.makesID {
		l.add(" id=")
		l.add(idPrefix)
		l.bytes = strconv.AppendUint(l.bytes, idCount.Add(1), 36)
	}
	var headers map[string]string
	for _, option := range r.options {
		if r.verb != "PUT" || option.name != "header" {
			l.option(option)
			continue
		}
		if headers == nil {
			headers = map[string]string{}
		}
		for name, value := range option.headers {
			headers[name] = value
		}
	}
	if onPut != nil && r.verb == "PUT" {
		if headers == nil {
			headers = map[string]string{}
		}
		onPut(r.subject, headers)
	}
	if len(headers) > 0 {
		l.option(WithHeaders(headers))
	}
	l.add(" ")
	if r.when != nil && *r.when == "" {
		l.err = invalid("the time is empty or zero")
	} else if r.when != nil {
		l.value("a time", string(*r.when))
	}
	l.add(r.ending)
	l.add("\r\n")
	if len(l.bytes)-len(to) > lineBytesMax {
		l.err = invalid("a command is at most %d bytes, without its payload", lineBytesMax)
	}
	if r.payload != nil {
		l.bytes = append(append(l.bytes, r.payload...), "\r\n"...)
	}
	return l.bytes, l.err
}

var (
	idCount  atomic.Uint64
	idPrefix = func() string {
		var random [12]byte
		if _, err := rand.Read(random[:]); err != nil {
			panic(err)
		}
		return hex.EncodeToString(random[:]) + "-"
	}()
)

func job(verb, queue string, when When, payload any, options []Option) Command[Scheduled] {
	c := Command[Scheduled]{request{verb: verb, names: 1, subject: queue, options: options, when: &when}, stored}
	c.payload, c.err = payloadOf(payload)
	return c
}

// Put is Client.Put, for Batch.
func Put(queue string, when When, payload any, options ...Option) Command[Scheduled] {
	c := job("PUT", queue, when, payload, options)
	for _, option := range options {
		if option.name == "id" {
			return c
		}
	}
	c.makesID, c.repeatable, c.decode = true, true, created
	return c
}

// Restore is Client.Restore, for Batch.
func Restore(queue string, when When, payload any, options ...Option) Command[Scheduled] {
	return job("RESTORE", queue, when, payload, options)
}

// Cancel is Client.Cancel, for Batch.
func Cancel(queue, id string) Command[Cancellation] {
	return command("CANCEL", func(reply string) (Cancellation, error) {
		switch reply {
		case "OK":
			return InTime, nil
		case "NOT_FOUND":
			return NotFound, nil
		}
		return Late, nil
	}, nil, queue, id)
}

// Move is Client.Move, for Batch.
func Move(queue, id string, when When, options ...Option) Command[Scheduled] {
	c := command("MOVE", scheduledAs(Moved), options, queue, id)
	c.when = &when
	return c
}

// Update is Client.Update, for Batch.
func Update(queue, id string, payload any, options ...Option) Command[Scheduled] {
	c := command("UPDATE", scheduledAs(Updated), options, queue, id)
	if payload != nil {
		c.payload, c.err = payloadOf(payload)
	}
	return c
}

// Get is Client.Get, for Batch.
func Get(queue, id string) Command[StoredJob] {
	return command("GET", document[StoredJob], nil, queue, id)
}

// Answer is Client.Answer, for Batch.
func Answer(receipt string, result error) Command[struct{}] {
	chosen, _ := answerTo(result)
	c := command(chosen.verb, nothing, nil, receipt)
	c.ending = chosen.words
	return c
}

func unreadable(reply string) error {
	return &failure{ErrOutcomeUnknown, fmt.Errorf("cannot read the reply %.100q", reply)}
}

func nothing(reply string) (_ struct{}, err error) {
	if strings.HasPrefix(reply, "NOT_FOUND") {
		err = ErrNotFound
	}
	return
}

func document[T any](reply string) (value T, err error) {
	if _, err = nothing(reply); err == nil && json.Unmarshal([]byte(reply[len("OK"):]), &value) != nil {
		err = unreadable(reply)
	}
	return
}

func count(reply string) (done int, err error) {
	if _, err = fmt.Sscanf(reply, "OK %d", &done); err != nil {
		err = unreadable(reply)
	} else if strings.HasSuffix(reply, " partial") {
		err = &failure{ErrOutcomeUnknown, fmt.Errorf("%d jobs were done, but a shard was away", done)}
	}
	return
}

var stored = scheduledAs(Created)

// created is for an id that was made for the put. Only an earlier try of it can have taken that.
func created(reply string) (Scheduled, error) {
	result, err := stored(reply)
	return Scheduled{ID: result.ID, Due: result.Due, Outcome: Created}, err
}

func scheduledAs(done Outcome) func(string) (Scheduled, error) {
	return func(reply string) (Scheduled, error) {
		var words [4]string // status, id, due, flags
		split(reply, words[:])
		dueMs, err := strconv.ParseInt(words[2], 10, 64)
		result := Scheduled{words[1], time.UnixMilli(dueMs), done, strings.HasSuffix(words[3], "late"), ""}
		switch {
		case words[0] == "NOT_FOUND":
			return Scheduled{}, ErrNotFound
		case err != nil:
			return Scheduled{}, unreadable(reply)
		case words[0] == "EXISTS":
			result.Outcome, result.Ended = Exists, words[3]
		case strings.HasPrefix(words[3], "replaced"):
			result.Outcome = Replaced
		}
		return result, nil
	}
}

func takenJobs(reply string) ([]*Job, error) {
	page, err := document[struct{ Jobs []json.RawMessage }](reply)
	jobs := make([]*Job, len(page.Jobs))
	for i, text := range page.Jobs {
		var each StoredJob
		if json.Unmarshal(text, &each) != nil {
			return nil, unreadable(reply)
		}
		jobs[i] = &Job{
			Queue: each.Queue, ID: each.ID, Due: each.Due, Attempt: each.Attempts,
			Payload: each.Payload, metaText: string(text),
		}
	}
	return jobs, err
}

// split fills words from text. The last takes all that is left.
func split(text string, words []string) {
	last := len(words) - 1
	for i := range words[:last] {
		words[i], text, _ = strings.Cut(text, " ")
	}
	words[last] = text
}
