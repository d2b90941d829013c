package config

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tandem/tandem/internal/signalling"
)

const (
	// maxDelay is twice the default timeout of a match, so a test can exceed that.
	maxDelay = 10 * time.Second
	// maxSeconds is 30 days. Frames at 240 a second still fit 31 bits.
	maxSeconds = 30 * 24 * 60 * 60
)

// value stores text in a field. Its error says what to write instead, and the
// caller adds where the text came from.
type value interface{ set(text string) error }

type setFunc func(text string) error

func (f setFunc) set(text string) error { return f(text) }

func into[T any](field *T, parse func(string) (T, error)) value {
	return setFunc(func(text string) (err error) {
		*field, err = parse(text)
		return err
	})
}

// optional lets empty text stand for the zero value.
func optional[T any](parse func(string) (T, error)) func(string) (T, error) {
	return func(text string) (zero T, err error) {
		if text == "" {
			return zero, nil
		}
		return parse(text)
	}
}

// file is the name of a file, or empty.
type file struct{ field *string }

func (f file) set(text string) error {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return errors.New(`that has a control character; inside double quotes, write each \ of a path as \\ or /`)
	}
	if fromHome(text) {
		home, err := os.UserHomeDir()
		if err != nil {
			return fmt.Errorf("%w; write the whole path", err)
		}
		text = filepath.Join(home, text[1:])
	}
	*f.field = text
	return nil
}

func fromHome(path string) bool {
	return len(path) > 1 && path[0] == '~' && os.IsPathSeparator(path[1])
}

// toggle is on or off. Its flag needs no value.
type toggle struct{ field *bool }

func (t toggle) set(text string) error {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		*t.field = true
	case "false", "no", "off", "0":
		*t.field = false
	default:
		return errors.New("write true or false")
	}
	return nil
}

// several is a list, separated by commas or spaces. Its flag may be repeated,
// and a file may give it as a list of its own format.
type several struct {
	field *[]string
	check func(string) error
	most  int
}

func (s several) set(text string) error {
	*s.field = nil
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }) {
		entry, _ = unquote(entry)
		if err := s.check(entry); err != nil {
			return err
		}
		*s.field = append(*s.field, entry)
		if len(*s.field) > s.most {
			return fmt.Errorf("give at most %d", s.most)
		}
	}
	return nil
}

var decimal = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)

// number is stricter than ParseFloat, which also takes NaN, Inf and hex.
func number(text string) (float64, bool) {
	v, err := strconv.ParseFloat(text, 64)
	return v, err == nil && decimal.MatchString(text)
}

func count(low, high int) func(string) (int, error) {
	return numeric(func(text string) (int, error) {
		v, ok := number(text)
		if !ok || v != math.Trunc(v) || v < float64(low) || v > float64(high) {
			return 0, fmt.Errorf("write a whole number from %d to %d", low, high)
		}
		return int(v), nil
	})
}

var gapBeforeUnit = regexp.MustCompile(`(\d)[\s\pZ]+(\pL)`)

func duration(text string) (time.Duration, error) {
	return time.ParseDuration(gapBeforeUnit.ReplaceAllString(strings.ToLower(text), "$1$2"))
}

func delay(text string) (time.Duration, error) {
	if v, bare := number(text); bare && v == 0 {
		return 0, nil
	} else if bare && v >= 1 {
		return 0, fmt.Errorf("that has no unit; write %sms for milliseconds", text)
	} else if bare && v > 0 {
		return 0, fmt.Errorf("that has no unit; write %ss for seconds or %[1]sms for milliseconds", text)
	}
	d, err := duration(text)
	if err != nil || d < 0 || d > maxDelay {
		return 0, fmt.Errorf("write a duration from 0 to %v, such as 80ms or 0.5s", maxDelay)
	}
	return d, nil
}

func seconds(text string) (float64, error) {
	v, ok := number(text)
	if d, err := duration(text); err == nil {
		v = d.Seconds()
		ok = true
	}
	if !ok || v <= 0 || v > maxSeconds {
		return 0, fmt.Errorf("write a number of seconds above 0 and up to %d, such as 10 or 2.5", maxSeconds)
	}
	return v, nil
}

func share(text string) (float64, error) {
	digits, percent := strings.CutSuffix(text, "%")
	v, ok := number(strings.TrimSpace(digits))
	switch {
	case !ok || v < 0 || v > 100:
		return 0, errors.New("write 0% to 100%, such as 5% or 2.5%, or a fraction, such as 0.05")
	case percent:
		return v / 100, nil
	case v == 1:
		return 0, errors.New("that is ambiguous; write 1% or 100%")
	case v > 1:
		return 0, fmt.Errorf("a plain number is a fraction of 1; write %g%% or %.6g", v, v/100)
	}
	return v, nil
}

func oneOf(words ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		closest := nearest(text, words)[0]
		if !strings.EqualFold(text, closest) {
			return "", fmt.Errorf("the nearest is %s; choose from %s", closest, strings.Join(words, ", "))
		}
		return closest, nil
	}
}

func logLevel(text string) (level slog.Level, err error) {
	name, err := oneOf("debug", "info", "warn", "error")(text)
	if err == nil {
		err = level.UnmarshalText([]byte(name))
	}
	return level, err
}

var hostName = regexp.MustCompile(`^[\w.-]*$`)

// listenAddress takes HOST:PORT, :PORT or PORT.
func listenAddress(text string) (string, error) {
	if !strings.Contains(text, ":") {
		text = ":" + text
	}
	host, port, splitErr := net.SplitHostPort(text)
	n, portErr := strconv.ParseUint(port, 10, 16)
	_, ipErr := netip.ParseAddr(host)
	if splitErr != nil || portErr != nil || ipErr != nil && !hostName.MatchString(host) {
		return "", errors.New("write HOST:PORT with a port from 0 to 65535, such as :7654, 127.0.0.1:7654 or [::1]:7654")
	}
	return net.JoinHostPort(host, strconv.FormatUint(n, 10)), nil
}

func stunAddress(text string) error {
	_, err := signalling.ParseSTUN(text)
	return err
}

// nodeList is several, for the one text that p2p takes.
type nodeList struct{ field *string }

func (n nodeList) set(text string) error {
	var nodes []string
	err := several{&nodes, func(node string) error {
		_, err := signalling.ParseAddress(node)
		return err
	}, signalling.MaxNodes}.set(text)
	*n.field = strings.Join(nodes, ",")
	return err
}
