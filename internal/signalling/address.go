package signalling

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode"

	"github.com/tandem/tandem/internal/wire"
)

// DefaultPort is a node's port unless its address says otherwise.
const DefaultPort = 7654

// Address names a node.
type Address struct {
	Host     string // a name, or an IP address without brackets
	Port     uint16
	Identity wire.Identity // zero accepts any key
}

// ParseAddress reads HOST[:PORT][/PEERID]. An IPv6 address needs brackets if a port follows.
func ParseAddress(s string) (Address, error) {
	a, err := parseAddress(strings.TrimSpace(s), DefaultPort)
	if err != nil {
		return Address{}, fmt.Errorf("%w: %.100q: %w; write HOST, HOST:PORT or HOST:PORT/PEERID", ErrBadAddress, s, err)
	}
	return a, nil
}

// MaxNodes is how many nodes a peer may be given.
const MaxNodes = 8

// ParseAddresses reads from one to MaxNodes addresses, parted by commas or spaces.
func ParseAddresses(s string) (list []Address, err error) {
	texts := strings.FieldsFunc(s, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	if len(texts) == 0 {
		return nil, fmt.Errorf("%w: %.100q names no node", ErrBadAddress, s)
	}
	for _, text := range texts {
		a, err := ParseAddress(text)
		if err != nil {
			return nil, err
		}
		list = append(list, a)
		if len(list) > MaxNodes {
			return nil, fmt.Errorf("%w: name at most %d nodes", ErrBadAddress, MaxNodes)
		}
	}
	return list, nil
}

func parseAddress(s string, usualPort int) (a Address, err error) {
	if scheme, _, found := strings.Cut(s, "://"); found {
		return a, fmt.Errorf("it takes no %.20q", scheme+"://")
	}
	s, id, pinned := strings.Cut(s, "/")
	if pinned {
		a.Identity, err = wire.ParseIdentity(id)
		if err != nil {
			return a, err
		}
	}
	host, port, err := net.SplitHostPort(s)
	if err != nil {
		host, port = s, strconv.Itoa(usualPort)
		if strings.HasPrefix(s, "[") && strings.HasSuffix(s, "]") {
			host = s[1 : len(s)-1]
		}
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return a, fmt.Errorf("the port %.20q is not a number from 1 to 65535", port)
	}
	if !isHost(host) {
		return a, fmt.Errorf("the host %.100q is neither a name nor an IP address", host)
	}
	a.Host, a.Port = host, uint16(number)
	return a, nil
}

func isHost(s string) bool {
	if ip, err := netip.ParseAddr(s); err == nil {
		return ip.Zone() == "" || isName(ip.Zone())
	}
	return isName(s)
}

func isName(s string) bool {
	const longest = 254
	return s != "" && len(s) <= longest && !strings.ContainsFunc(s, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-._", r)
	})
}

// String returns what ParseAddress reads.
func (a Address) String() string {
	s := net.JoinHostPort(a.Host, strconv.Itoa(int(a.Port)))
	if a.Identity != (wire.Identity{}) {
		s += "/" + a.Identity.String()
	}
	return s
}

// SameNode reports whether two addresses name one node, if that can be told without DNS.
func (a Address) SameNode(b Address) (same, sure bool) {
	if unpinned := (wire.Identity{}); a.Identity != unpinned && b.Identity != unpinned {
		return a.Identity == b.Identity, true
	}
	if a.Port != b.Port {
		return false, true
	}
	same = strings.EqualFold(strings.TrimSuffix(a.Host, "."), strings.TrimSuffix(b.Host, "."))
	return same, same
}

// MaxSTUN is how many STUN servers a peer asks, besides its node.
const MaxSTUN = 4

const stunPort = 3478

// ParseSTUN reads a STUN server's HOST[:PORT], also as the URI that WebRTC takes.
func ParseSTUN(s string) (Address, error) {
	s = strings.TrimSpace(s)
	if rest, isURI := strings.CutPrefix(s, "stun:"); isURI && strings.Trim(rest, "0123456789") != "" {
		s = rest
	}
	a, err := parseAddress(s, stunPort)
	if err != nil || a.Identity != (wire.Identity{}) {
		return Address{}, fmt.Errorf("STUN server %.100q is not HOST or HOST:PORT", s)
	}
	return a, nil
}
