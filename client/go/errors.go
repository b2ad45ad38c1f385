package delayq

import (
	"errors"
	"fmt"
	"time"
)

// Tell these with errors.Is.
var (
	// ErrInvalid is for an argument that cannot be sent, such as an id with a space in it.
	ErrInvalid = errors.New("delayq: invalid argument")
	// ErrNotFound is for a job that the queue does not have, or a receipt that is too old.
	ErrNotFound = errors.New("delayq: not found")
	// ErrNotSent is for a command that never left this process, and so is safe to repeat.
	ErrNotSent = errors.New("delayq: nothing was sent")
	// ErrOutcomeUnknown is for a command that was sent, and had no reply.
	ErrOutcomeUnknown = errors.New("delayq: the command may or may not have taken effect")
)

// RefusedError is the daemon's answer to a command that has changed nothing.
type RefusedError struct {
	Code    string // such as "range" or "full"
	Message string
}

func (e *RefusedError) Error() string { return "delayq: " + e.Code + ": " + e.Message }

// BatchError has an entry for each command of a batch: nil where it worked. It wraps the first.
type BatchError struct{ Errors []error }

func (e *BatchError) Error() string { return e.Unwrap().Error() }

func (e *BatchError) Unwrap() error {
	for _, err := range e.Errors {
		if err != nil {
			return err
		}
	}
	return nil
}

// failure is both one of the errors above and its cause.
type failure struct{ kind, cause error }

func (e *failure) Error() string        { return e.kind.Error() + ": " + e.cause.Error() }
func (e *failure) Is(target error) bool { return target == e.kind }
func (e *failure) Unwrap() error        { return e.cause }

func invalid(format string, values ...any) error {
	return &failure{ErrInvalid, fmt.Errorf(format, values...)}
}

func codeOf(err error) string {
	if refused, ok := err.(*RefusedError); ok {
		return refused.Code
	}
	return ""
}

// isPassing tells whether a failure may go away by itself.
func isPassing(err error) bool {
	code := codeOf(err)
	return code == "" || code == "unavailable" || code == "full"
}

// answer is a command without its tag, which goes between these two.
type answer struct{ verb, words string }

// verdict is an error by which a handler chooses its job's fate.
type verdict struct {
	answer
	cause error
}

func (e *verdict) Error() string { return fmt.Sprint(e.cause) }
func (e *verdict) Unwrap() error { return e.cause }

// RetryAfter, returned by a handler, fails the attempt and sets the wait for the next.
func RetryAfter(delay time.Duration, cause error) error {
	return &verdict{answer{"NACK", string(In(delay)) + " " + reason(cause)}, cause}
}

// Snooze, returned by a handler, has the job come back later at no cost in attempts.
func Snooze(delay time.Duration) error {
	return &verdict{answer{"RELEASE", "delay=" + string(In(delay))}, errors.New("snoozed")}
}

// GiveUp, returned by a handler, has the job kept as dead.
func GiveUp(cause error) error {
	return &verdict{answer{"NACK", "dead " + reason(cause)}, cause}
}

// answerTo is the answer to a job whose handler has returned this.
func answerTo(err error) (result answer, isChosen bool) {
	if err == nil {
		return ack, true
	}
	if chosen := (*verdict)(nil); errors.As(err, &chosen) {
		return chosen.answer, true
	}
	return answer{"NACK", reason(err)}, false
}
