package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/tandem/tandem/internal/rendezvous"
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
	check func(string) error
}

func (n names) set(text string) error {
	*n.field = nil
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		if err := n.check(entry); err != nil {
			return err
		}
		*n.field = append(*n.field, entry)
	}
	// A list of nothing admits everyone, and "$OLD,$NEW" gives that by accident.
	if text != "" && *n.field == nil {
		return errors.New("that list has only commas; fill it in, or leave the setting out")
	}
	return nil
}

func isList(v value) bool {
	switch v := v.(type) {
	case several, names:
		return true
	case secret:
		return isList(v.value)
	}
	return false
}

func verbatim(text string) (string, error) { return text, nil }

func gamePattern(text string) error {
	if strings.Contains(strings.TrimSuffix(text, "*"), "*") {
		return errors.New("a * may only end a name, as in pong/*")
	}
	return nil
}

func accessKey(text string) error {
	if len(text) < leastKey || strings.ContainsAny(text, " \t") {
		return fmt.Errorf("each key needs %d characters or more and no space, with commas between keys; openssl rand -hex 16 makes one", leastKey)
	}
	return nil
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

func publicAddress(text string) (string, error) {
	if _, _, err := net.SplitHostPort(text); err != nil || siblingAddress(text) != nil {
		return "", errors.New("write HOST:PORT as players would dial it, such as node.example:7654")
	}
	return text, nil
}

func siblingAddress(text string) error {
	a, err := rendezvous.ParseAddress(text)
	if ip, _ := netip.ParseAddr(a.Host); err != nil || ip.IsUnspecified() || strings.Contains(text, "/") {
		return errors.New("write HOST:PORT as another node would dial it, such as 10.0.0.2:7946")
	}
	return nil
}

func advertisedAddress(text string) (string, error) { return text, siblingAddress(text) }
