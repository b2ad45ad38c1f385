package delayq

import (
	"encoding/json"
	"sync"
	"time"
)

// Outcome is what a Put, a Move or an Update did.
type Outcome string

const (
	Created  Outcome = "created"
	Replaced Outcome = "replaced"
	Exists   Outcome = "exists" // the id was taken, and nothing has changed
	Moved    Outcome = "moved"
	Updated  Outcome = "updated"
)

// Scheduled is a job that is on the daemon's disk.
type Scheduled struct {
	ID      string
	Due     time.Time
	Outcome Outcome
	// Late says that a delivery of what was replaced, moved or updated had or may have started.
	Late bool
	// Ended, with Exists, says how the job that has the id ended, if it has. It will not fire.
	Ended string
}

// Cancellation is what a Cancel achieved.
type Cancellation string

const (
	InTime   Cancellation = "in time" // the job was never delivered, and never will be
	Late     Cancellation = "late"    // it is removed, but a delivery had or may have started
	NotFound Cancellation = "not found"
)

// Fields is a JSON object of a reply, as docs/protocol.md describes it.
type Fields = map[string]any

// StoredJob is a job as the daemon has it.
type StoredJob struct {
	Queue, ID, State, Group string
	Due                     time.Time
	Attempts                int
	LastError               string `json:"last_error"`
	Payload                 []byte `json:"payload_base64"`
	Fields                  Fields `json:"-"` // every member of the reply
}

// UnmarshalJSON reads a job as GET shows it.
func (j *StoredJob) UnmarshalJSON(data []byte) error {
	type plain StoredJob
	if err := json.Unmarshal(data, &j.Fields); err != nil {
		return err
	}
	if text, ok := j.Fields["payload"].(string); ok {
		j.Payload = []byte(text)
	}
	return json.Unmarshal(data, (*plain)(j))
}

// Event is something that happened to a job.
type Event struct {
	Queue, ID, Event, Group, Error string
	At, Due                        time.Time
	Attempt, Count                 int
}

// Queue is a queue, with the number of its jobs in each state.
type Queue struct {
	Name   string
	Status string
	Growth int64
	Stats
}

// Timeline counts the waiting jobs by when they fall due.
type Timeline struct {
	FromMs   int64 `json:"from_ms"`
	BucketMs int64 `json:"bucket_ms"`
	Counts   []int64
}

// Meta is the part of a delivery that is read only when it is asked for.
type Meta struct {
	Group       string
	Headers     map[string]string
	Firing      int // of its series, from 1
	MaxAttempts int `json:"max_attempts"`
	Receipt     string
}

// Job is one delivery of a job. A job can be delivered more than once.
type Job struct {
	Queue, ID string
	Due       time.Time // a retry keeps this time
	Attempt   int       // from 1
	Payload   []byte

	metaText string
	meta     *Meta
	reading  sync.Once
}

// JSON decodes the payload into a value.
func (j *Job) JSON(into any) error { return json.Unmarshal(j.Payload, into) }

// Meta has the job's group, headers and receipt.
func (j *Job) Meta() Meta {
	j.reading.Do(func() {
		j.meta = &Meta{}
		// A Job that a test has made has no text, and then its Meta is empty.
		_ = json.Unmarshal([]byte(j.metaText), j.meta)
	})
	return *j.meta
}
