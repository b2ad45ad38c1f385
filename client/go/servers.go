package delayq

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const (
	timeoutDefault = 10 * time.Second
	// With other nodes to turn to, one that is silent for so long is left.
	dialMax    = 2 * time.Second
	silenceMax = 3 * time.Second
	pauseMin   = 4 * time.Millisecond
	pauseMax   = time.Second
)

var (
	tokenForm = regexp.MustCompile(`^[\w.~+/=-]+$`)
	// The first word of a token file that is outside its comments.
	firstWord = regexp.MustCompile(`^\x{FEFF}?(?:[\s,]|#.*)*([^\s,]*)`)
)

// pause doubles with each failure, with jitter so that clients do not come back in step.
func pause(failures int) time.Duration {
	longest := pauseMin
	for ; failures > 0 && longest < pauseMax; failures-- {
		longest *= 2
	}
	// By the clock, since before Go 1.20 math/rand gives every process the same numbers.
	const steps = 1000
	return longest/2 + longest/2*time.Duration(time.Now().UnixMicro()%steps)/steps
}

func shorter(a, b time.Duration) time.Duration {
	if a < b {
		return a
	}
	return b
}

// servers is a daemon, or the nodes of a cluster: which to dial, what to show, how long to wait.
type servers struct {
	addresses        []string
	token, tokenFile string
	authorities      *x509.CertPool
	timeout, silence time.Duration
	latest           atomic.Pointer[choice]
}

// choice is the address to dial first, for as long as this connection to it is open.
type choice struct {
	place      int
	connection *connection
}

func firstOf(values ...string) string {
	for _, value := range values {
		if value != "" {
			return value
		}
	}
	return ""
}

func newServers(config Config) (*servers, error) {
	s := &servers{token: config.Token, tokenFile: config.TokenFile, timeout: config.Timeout}
	for _, address := range strings.Split(firstOf(config.Server, os.Getenv("DELAYQ_SERVER"), "127.0.0.1:7733"), ",") {
		address = strings.TrimSpace(address)
		host, port, err := net.SplitHostPort(strings.TrimPrefix(address, "tls://"))
		if number, _ := strconv.ParseUint(port, 10, 16); (err != nil || host == "" || number == 0) && !strings.HasPrefix(address, "unix:") {
			return nil, invalid("a server is HOST:PORT, tls://HOST:PORT or unix:PATH, not %q", address)
		}
		s.addresses = append(s.addresses, address)
	}
	if s.timeout < 0 {
		return nil, invalid("the timeout is negative")
	} else if s.timeout == 0 {
		s.timeout = timeoutDefault
	}
	if s.silence = s.timeout; len(s.addresses) > 1 {
		s.silence = shorter(s.timeout, silenceMax)
	}
	if s.token == "" && s.tokenFile == "" {
		s.token, s.tokenFile = os.Getenv("DELAYQ_TOKEN"), os.Getenv("DELAYQ_TOKEN_FILE")
	}
	if file := firstOf(config.CAFile, os.Getenv("DELAYQ_CA_FILE")); file != "" {
		pem, err := os.ReadFile(file)
		if err != nil {
			return nil, &failure{ErrInvalid, err}
		}
		if s.authorities = x509.NewCertPool(); !s.authorities.AppendCertsFromPEM(pem) {
			return nil, invalid("%s holds no PEM certificate", file)
		}
	}
	_, err := s.greeting()
	return s, err
}

func (s *servers) greeting() (string, error) {
	token, source := strings.TrimSpace(s.token), "Token or DELAYQ_TOKEN"
	if s.token == "" && s.tokenFile == "" {
		return "PING\r\n", nil
	} else if s.token == "" {
		text, err := os.ReadFile(s.tokenFile)
		if err != nil {
			return "", &failure{ErrInvalid, err}
		}
		token, source = string(firstWord.FindSubmatch(text)[1]), s.tokenFile
	}
	if !tokenForm.MatchString(token) {
		return "", invalid("%s must hold a token: one word of letters, digits and -._~+/=", source)
	}
	return "AUTH " + token + "\r\n", nil
}

// dial tries each address once, and returns the first that has answered.
func (s *servers) dial(ctx context.Context) (*connection, error) {
	count, limit := len(s.addresses), s.timeout
	if count > 1 {
		limit = shorter(limit/time.Duration(count), dialMax)
	}
	var failures []string
	place := 0
	if latest := s.latest.Load(); latest != nil {
		if place = latest.place; !latest.connection.isOpen() {
			place++
		}
	}
	for ; len(failures) < count; place++ {
		c, err := s.open(ctx, s.addresses[place%count], limit)
		if err == nil {
			s.latest.Store(&choice{place % count, c})
			return c, nil
		} else if !isPassing(err) {
			return nil, err
		} else if unknown, ok := err.(*failure); ok {
			err = unknown.cause
		}
		failures = append(failures, err.Error())
	}
	return nil, &failure{ErrNotSent, errors.New(strings.Join(failures, "; "))}
}

// leave has the next call go to another node, if there is one.
func (s *servers) leave(c *connection) {
	if len(s.addresses) > 1 {
		c.close()
	}
}

func (s *servers) open(ctx context.Context, address string, limit time.Duration) (*connection, error) {
	greeting, err := s.greeting()
	if err != nil {
		return nil, err
	}
	network, place := "tcp", strings.TrimPrefix(address, "tls://")
	if strings.HasPrefix(address, "unix:") {
		network, place = "unix", address[len("unix:"):]
	}
	socket, err := (&net.Dialer{Timeout: limit}).DialContext(ctx, network, place)
	if err != nil {
		return nil, err
	}
	top := socket
	if strings.HasPrefix(address, "tls://") {
		host, _, _ := net.SplitHostPort(place)
		top = tls.Client(socket, &tls.Config{ServerName: host, RootCAs: s.authorities})
	}
	// The kernel accepts connections for a frozen daemon too, so only a reply proves anything.
	c := newConnection(address, socket, top)
	if err = c.ask(ctx, []byte(greeting), 1, limit)[0].err; err != nil {
		c.abort(err)
		if errors.Is(err, ErrNotSent) {
			<-c.broken
			err = c.why
		}
	}
	return c, err
}
