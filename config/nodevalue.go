package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tandem/tandem/internal/signalling"
)

const (
	// A registration fits in leastMessage, and a node's connections carry no more than mostMessage.
	leastMessage, mostMessage = 1 << 10, 16 << 10
	// Below leastRate, a second's allowance would hardly hold a handshake.
	leastRate, mostRate = 4 << 10, 1 << 30
	// leastKey is too long to guess through a node. A token can be attacked offline, so its secret
	// is as long as the hash of HS256.
	leastKey, leastTokenSecret = 16, 32
	maxEntries                 = 1024
	maxPatience                = 24 * time.Hour
)

// secret is a value that no error may repeat.
type secret struct{ value }

// names is a list like several, whose entries may hold spaces.
type names struct {
	field *[]string
	parse func(entry string, listed bool) ([]string, error) // listed: the text has commas
}

func (n names) set(text string) error {
	*n.field = nil
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") { // a file's way, in a flag or a variable
		text = text[1:len(text)-1] + ","
	}
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		entry, _ = unquote(strings.TrimSpace(entry))
		if entry == "" {
			continue
		}
		parsed, err := n.parse(entry, strings.Contains(text, ","))
		if err != nil {
			return err
		}
		*n.field = append(*n.field, parsed...)
	}
	// A list of nothing admits everyone, and "$OLD,$NEW" gives that by accident.
	if text != "" && *n.field == nil {
		return errors.New("that list has only commas; fill it in, or leave the setting out")
	}
	return nil
}

func isList(v value) bool {
	switch v := v.(type) {
	case several, names, nodeList:
		return true
	case secret:
		return isList(v.value)
	}
	return false
}

func verbatim(text string) (string, error) { return text, nil }

// gamePatterns reads one game, or several with spaces or semicolons between. A name may hold a space, so a space
// separates two games only after a version or a *. Any other text with a space needs a comma to say what it is.
func gamePatterns(text string, listed bool) (games []string, err error) {
	var words []string
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ';' || unicode.IsSpace(r) }) {
		word, _ = unquote(word)
		words = append(words, word)
		if strings.ContainsAny(word, "/*") {
			games = append(games, strings.Join(words, " "))
			words = nil
		}
	}
	switch {
	case !listed && (len(words) > 1 || len(words) > 0 && games != nil):
		return nil, errors.New("that may be one game or several; put a comma after each game")
	case len(games) < 2 || len(words) > 0:
		games = []string{text}
	}
	if slices.ContainsFunc(games, func(game string) bool { return strings.Contains(strings.TrimSuffix(game, "*"), "*") }) {
		return nil, errors.New("a * may only end a name, as in pong/*")
	}
	return games, nil
}

func accessKey(text string, _ bool) ([]string, error) {
	if len(text) < leastKey || strings.ContainsFunc(text, unicode.IsSpace) {
		return nil, fmt.Errorf("each key needs %d characters or more and no space, with commas between keys; openssl rand -hex 16 makes one", leastKey)
	}
	return []string{text}, nil
}

func tokenSecret(text string) (string, error) {
	if len(text) < leastTokenSecret {
		return "", fmt.Errorf("it needs %d characters or more; openssl rand -hex 32 makes one", leastTokenSecret)
	}
	if strings.Contains(text, "-----BEGIN") {
		return "", errors.New("that is a PEM key, not a shared secret; name its file in admit.token-key")
	}
	return text, nil
}

func patience(text string) (time.Duration, error) {
	d, err := duration(text)
	if err != nil || d < 0 || d > maxPatience {
		return 0, errors.New("write a time with its unit, from 0s to 24h, such as 30s or 5m")
	}
	return d, nil
}

// adminAddress keeps a bare port on loopback, as the admin port asks for no password.
func adminAddress(text string) (string, error) {
	if strings.EqualFold(text, AdminOff) {
		return AdminOff, nil
	}
	if !strings.Contains(text, ":") {
		text = "127.0.0.1:" + text
	}
	address, err := listenAddress(text)
	if err != nil {
		return "", fmt.Errorf("write HOST:PORT, such as %s, or %s", DefaultAdmin, AdminOff)
	}
	return address, nil
}

func adminName(text string) error {
	if !hostName.MatchString(text) {
		return errors.New("write a host name without a port, such as metrics.internal")
	}
	return nil
}

func publicAddress(text string) (string, error) {
	if _, _, err := net.SplitHostPort(text); err != nil || siblingAddress(text) != nil {
		return "", errors.New("write HOST:PORT as players would dial it, such as node.example:7654")
	}
	return text, nil
}

func siblingAddress(text string) error {
	a, err := signalling.ParseAddress(text)
	if ip, _ := netip.ParseAddr(a.Host); err != nil || ip.IsUnspecified() || strings.Contains(text, "/") {
		return errors.New("write HOST:PORT as another node would dial it, such as 10.0.0.2:7946")
	}
	return nil
}

func advertisedAddress(text string) (string, error) { return text, siblingAddress(text) }
