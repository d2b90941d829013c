package rtc

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"strings"

	"github.com/tandem/tandem/internal/wire"
)

const (
	// MaxCandidates bounds each of a Description's two lists. A browser gathers one or two for each IP family.
	MaxCandidates = 6
	// RFC 8839 allows 256 characters in a ufrag or a password, and browsers use up to 32.
	minUfrag, minPassword, maxCredential = 4, 22, 64
	iceCharacters                        = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
)

// Description is one end of a channel: its ICE credentials, its DTLS certificate's SHA-256, and its UDP candidates.
type Description struct {
	Ufrag, Password string
	Fingerprint     [32]byte
	Addrs           []netip.AddrPort
	Names           []Name
}

// Name is a candidate whose address a browser has hidden behind the mDNS name UUID.local.
type Name struct {
	UUID [16]byte
	Port uint16
}

// Append adds the wire format, in which a name and an address have the same size:
//
//	[1 length][ufrag][1 length][password][32 fingerprint][1 count of addresses][18 address]...[16 UUID][2 port]...
func (d Description) Append(b []byte) []byte {
	b = append(append(b, byte(len(d.Ufrag))), d.Ufrag...)
	b = append(append(b, byte(len(d.Password))), d.Password...)
	b = append(append(b, d.Fingerprint[:]...), byte(len(d.Addrs)))
	for _, a := range d.Addrs {
		b = wire.AppendAddrPort(b, a)
	}
	for _, n := range d.Names {
		b = binary.BigEndian.AppendUint16(append(b, n.UUID[:]...), n.Port)
	}
	return b
}

// Parse reads that format. What it accepts cannot add a line or a field to SDP.
func Parse(b []byte) (d Description, ok bool) {
	d.Ufrag, b = cutCredential(b)
	d.Password, b = cutCredential(b)
	if !d.hasCredentials() || len(b) <= len(d.Fingerprint) {
		return Description{}, false
	}
	b = b[copy(d.Fingerprint[:], b):]
	addrs, list := int(b[0]), b[1:]
	names := len(list)/wire.AddrPortSize - addrs
	if len(list)%wire.AddrPortSize != 0 || addrs > MaxCandidates || names < 0 || names > MaxCandidates {
		return Description{}, false
	}
	for item := range slices.Chunk(list, wire.AddrPortSize) {
		if len(d.Addrs) < addrs {
			d.Addrs = append(d.Addrs, wire.AddrPortFrom([wire.AddrPortSize]byte(item)))
		} else {
			d.Names = append(d.Names, Name{[16]byte(item), binary.BigEndian.Uint16(item[16:])})
		}
	}
	return d, true
}

func cutCredential(b []byte) (text string, rest []byte) {
	if len(b) == 0 || len(b) <= int(b[0]) {
		return "", nil
	}
	end := 1 + int(b[0])
	return string(b[1:end]), b[end:]
}

func (d Description) hasCredentials() bool {
	valid := func(s string, least int) bool {
		return len(s) >= least && len(s) <= maxCredential && strings.Trim(s, iceCharacters) == ""
	}
	return valid(d.Ufrag, minUfrag) && valid(d.Password, minPassword)
}
