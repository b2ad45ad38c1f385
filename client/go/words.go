package delayq

import (
	"encoding/json"
	"sort"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// When is a delay or a time: from In or At, or text that the daemon reads, such as "30m".
type When string

// In is a delay, rounded up to the microsecond. A negative one is now.
func In(delay time.Duration) When {
	if delay <= 0 {
		return "0s"
	}
	if delay%time.Second == 0 {
		return When(strconv.FormatInt(int64(delay/time.Second), 10) + "s")
	}
	return When(strconv.FormatInt(int64((delay-1)/time.Microsecond+1), 10) + "us")
}

// At is a time, rounded up to the microsecond. The zero Time is refused, as one that was never set.
func At(due time.Time) When {
	if due.IsZero() {
		return ""
	}
	if due.Unix() < 0 {
		return "@0"
	}
	return When("@" + strconv.FormatInt(due.Add(time.Microsecond-1).UnixMicro(), 10) + "us")
}

// Option is an option of a command. The daemon refuses one that the command does not take.
type Option struct {
	name, value string
	headers     map[string]string
}

// Without clears an option of a job in Update, or restores the default of a setting. Its name is
// as the protocol has it, such as "max-backoff".
func Without(name string) Option { return Option{name: name} }

func textOption[T ~string](name string, value T) Option { return Option{name, string(value), nil} }
func numberOption(name string, value int) Option        { return textOption(name, strconv.Itoa(value)) }

func durationOption(name string, value time.Duration) Option { return textOption(name, In(value)) }

func durationsOption(name string, values []time.Duration) Option {
	each := make([]string, len(values))
	for i, value := range values {
		each[i] = string(In(value))
	}
	return textOption(name, strings.Join(each, ","))
}

func flagOption(name string, value bool) Option {
	if value {
		return textOption(name, "yes")
	}
	return textOption(name, "no")
}

func headersOption(name string, value map[string]string) Option { return Option{name, "", value} }

func setOf(members ...string) map[string]bool {
	set := map[string]bool{}
	for _, member := range members {
		set[member] = true
	}
	return set
}

// line turns a caller's values into words of a command, and refuses any that would not stay one.
type line struct {
	bytes []byte
	err   error
}

// scan tells whether text can be sent at all, and whether it can do without quotes.
func scan(text string) (isPrintable, isPlain bool) {
	isPlain = true
	for _, c := range text {
		if c > '"' && c < 0x7f && c != '\\' && c != '=' {
			continue
		}
		if unicode.IsControl(c) || c == utf8.RuneError && !utf8.ValidString(text) {
			return false, false
		}
		isPlain = false
	}
	return true, isPlain
}

func (l *line) add(text string) { l.bytes = append(l.bytes, text...) }

func (l *line) name(what, value string) {
	if isPrintable, _ := scan(value); !isPrintable || value == "" || strings.Contains(value, " ") {
		l.err = invalid("%s is one word of UTF-8 with no control character, not %q", what, value)
	}
	l.add(" ")
	l.add(value)
}

var escapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (l *line) value(what, text string) {
	switch isPrintable, isPlain := scan(text); {
	case isPlain:
		l.add(text)
	case isPrintable:
		l.add(`"` + escapes.Replace(text) + `"`)
	default:
		l.err = invalid("%s must be UTF-8 with no control character", what)
	}
}

func (l *line) option(option Option) {
	if len(option.headers) == 0 {
		l.name("an option's name", option.name)
		l.add("=")
		l.value(option.name, option.value)
		return
	}
	headers := make([]string, 0, len(option.headers))
	for name, value := range option.headers {
		if strings.Contains(name, ":") {
			l.err = invalid("a header's name has no colon, unlike %q", name)
		}
		headers = append(headers, name+": "+value)
	}
	sort.Strings(headers)
	for _, header := range headers {
		l.option(textOption("header", header))
	}
}

// reason makes any error fit to be the reason of a NACK.
func reason(err error) string {
	if err == nil {
		return ""
	}
	text := err.Error()
	if len(text) > reasonBytesMax {
		text = text[:reasonBytesMax]
	}
	printable := strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, ""), unicode.IsControl), " ")
	return `reason="` + escapes.Replace(printable) + `"`
}

// payloadOf takes bytes and text as they are, and anything else as JSON. The result is never nil.
func payloadOf(value any) (payload []byte, err error) {
	switch value := value.(type) {
	case nil:
	case []byte:
		payload = value
	case string:
		payload = []byte(value)
	default:
		if payload, err = json.Marshal(value); err != nil {
			err = &failure{ErrInvalid, err}
		}
	}
	if len(payload) > payloadBytesMax {
		err = invalid("no daemon takes a payload of %d bytes; the most is 4 MiB", len(payload))
	}
	if payload == nil {
		payload = []byte{}
	}
	return payload, err
}
