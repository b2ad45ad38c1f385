// Package delayqtest starts a throwaway daemon whose clock stands still until a test moves it.
package delayqtest

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"delayq"
)

var listening = regexp.MustCompile(`listening on (127\.0\.0\.1:\d+)`)

// Daemon is a running `delayqd --test-clock`, and a client of it.
type Daemon struct {
	Address string
	Client  *delayq.Client
	test    testing.TB
}

// Start runs the delayqd of the PATH on a free port, until the test ends.
func Start(test testing.TB) *Daemon {
	test.Helper()
	process := exec.Command("delayqd", "--test-clock", "--stop-grace", "0s", "--listen", "127.0.0.1:0")
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "DELAYQD_") {
			process.Env = append(process.Env, variable)
		}
	}
	log, err := process.StderrPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		test.Fatal(err)
	}
	test.Cleanup(func() {
		// It may have ended already.
		_ = process.Process.Signal(syscall.SIGTERM)
		_ = process.Wait()
	})
	text := ""
	for lines := bufio.NewScanner(log); !listening.MatchString(text); text += lines.Text() + "\n" {
		if !lines.Scan() {
			test.Fatalf("delayqd did not start: %s", text)
		}
	}
	go io.Copy(io.Discard, log)
	daemon := &Daemon{Address: listening.FindStringSubmatch(text)[1], test: test}
	if daemon.Client, err = delayq.New(delayq.Config{Server: daemon.Address}); err != nil {
		test.Fatal(err)
	}
	test.Cleanup(func() { daemon.Client.Close() })
	return daemon
}

// Advance moves the clock on, and returns the new time once all that fell due is ready.
func (d *Daemon) Advance(by time.Duration) time.Time {
	d.test.Helper()
	now, err := d.Client.Advance(context.Background(), by)
	if err != nil {
		d.test.Fatal(err)
	}
	return now
}
