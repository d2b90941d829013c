package rtc

import (
	"encoding/hex"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/tandem/tandem/internal/wire"
)

// Role is what the far end does in ICE and in DTLS.
type Role int

// The roles. Of two browsers, each takes the other for a different one.
const (
	LiteServer Role = iota
	Server
	Client
)

// Answer is the SDP with which the described end would accept an offer of one data channel, whose mid is 0.
// Its candidates are left out, since they may go on arriving.
func (d Description) Answer(role Role) string {
	lite, setup := "", "passive"
	switch role {
	case LiteServer:
		lite = "a=ice-lite\r\n"
	case Client:
		setup = "active"
	case Server:
	}
	fingerprint := strings.ReplaceAll(fmt.Sprintf("% X", d.Fingerprint), " ", ":")
	return "v=0\r\no=- 1 1 IN IP4 0.0.0.0\r\ns=-\r\nt=0 0\r\n" + lite + "a=group:BUNDLE 0\r\n" +
		"m=application 9 UDP/DTLS/SCTP webrtc-datachannel\r\nc=IN IP4 0.0.0.0\r\na=mid:0\r\n" +
		fmt.Sprintf("a=ice-ufrag:%s\r\na=ice-pwd:%s\r\na=fingerprint:sha-256 %s\r\na=setup:%s\r\na=sctp-port:%d\r\na=max-message-size:%d\r\n",
			d.Ufrag, d.Password, fingerprint, setup, SCTPPort, wire.MaxDatagram)
}

// Candidates gives the description's, as addIceCandidate takes them.
func (d Description) Candidates() (lines []string) {
	for _, n := range d.Names {
		u := n.UUID
		lines = append(lines, candidate(fmt.Sprintf("%x-%x-%x-%x-%x.local", u[:4], u[4:6], u[6:8], u[8:10], u[10:]), n.Port, "udp", nearPriority))
	}
	for _, a := range d.Addrs {
		priority := farPriority
		if a.Addr().IsPrivate() {
			priority = nearPriority
		}
		lines = append(lines, candidate(a.Addr().String(), a.Port(), "udp", priority))
	}
	return lines
}

// LiteCandidate is that of a node or a native peer. The host is an IP address or a DNS name.
func LiteCandidate(host string, port uint16, tcp bool) string {
	if tcp {
		return candidate(host, port, "tcp", nearPriority) + " tcptype passive"
	}
	return candidate(host, port, "udp", nearPriority)
}

// These are the priorities that RFC 8445 gives a host and a server-reflexive candidate.
const nearPriority, farPriority = 126<<24 | 0xffff<<8 | 0xff, 100<<24 | 0xffff<<8 | 0xff

// candidate uses the port as the foundation, so that ICE checks no candidate only after another.
func candidate(host string, port uint16, transport string, priority int) string {
	return fmt.Sprintf("candidate:%d 1 %s %d %s %d typ host", int(port)<<8|priority>>24, transport, priority, host, port)
}

// FromSDP reads a browser's own description, with the candidates that it has gathered so far.
func FromSDP(sdp string) (d Description, ok bool) {
	for line := range strings.Lines(sdp) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		switch key {
		case "a=ice-ufrag":
			d.Ufrag = value
		case "a=ice-pwd":
			d.Password = value
		case "a=fingerprint":
			digits, isSHA256 := strings.CutPrefix(value, "sha-256 ")
			if sum, err := hex.DecodeString(strings.ReplaceAll(digits, ":", "")); isSHA256 && err == nil {
				ok = copy(d.Fingerprint[:], sum) == len(d.Fingerprint)
			}
		case "a=candidate":
			d.addCandidate(strings.Fields(value))
		}
	}
	return d, ok && d.hasCredentials()
}

// addCandidate takes the fields of RFC 8839, section 5.1.
func (d *Description) addCandidate(fields []string) {
	if len(fields) < 6 || !strings.EqualFold(fields[2], "udp") {
		return
	}
	port, err := strconv.ParseUint(fields[5], 10, 16)
	if err != nil {
		return
	}
	if ip, err := netip.ParseAddr(fields[4]); err == nil {
		d.Addrs = addOnce(d.Addrs, netip.AddrPortFrom(ip.Unmap().WithZone(""), uint16(port)))
		return
	}
	uuid, err := hex.DecodeString(strings.ReplaceAll(strings.TrimSuffix(fields[4], ".local"), "-", ""))
	if err == nil && len(uuid) == len(Name{}.UUID) {
		d.Names = addOnce(d.Names, Name{[16]byte(uuid), uint16(port)})
	}
}

func addOnce[T comparable](list []T, item T) []T {
	if len(list) == MaxCandidates || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
