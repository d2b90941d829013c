package portmap

import (
	"bytes"
	"encoding/hex"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func unhex(s string) []byte {
	b, _ := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	return b
}

// These follow figures 2, 3, 9 and 10 of RFC 6887: port 7 of 127.0.0.1 gets 192.0.2.1:8 for a minute.
var (
	aMap   = unhex("02010000 00000078 00000000000000000000ffff7f000001 010000000000000000000000 11000000 0007 0000 00000000000000000000ffff00000000")
	aGrant = unhex("02810000 0000003c 00000005 000000000000000000000000 010000000000000000000000 11000000 0007 0008 00000000000000000000ffffc0000201")
)

func changed(b []byte, at int, to byte) []byte { return slices.Replace(slices.Clone(b), at, at+1, to) }

func TestPCPAsksAgainAndPassesOverStrayAnswers(t *testing.T) {
	server := listenOnLoopback(t)
	go func() {
		buf := make([]byte, pcpLongest)
		_, _ = server.Read(buf)
		if n, from, _ := server.ReadFromUDP(buf); bytes.Equal(buf[:n], aMap) {
			other := changed(aGrant, 43, 9)
			for _, b := range [][]byte{{2}, other[:40], changed(other, 1, 0x80), changed(other, 24, 2), changed(other, 41, 6), aGrant} {
				_, _ = server.WriteToUDP(b, from)
			}
		}
	}()
	p := pcp{self: loopback, server: addrOf(server), nonce: [pcpNonce]byte{1}, public: netip.MustParseAddrPort("0.0.0.0:0")}
	if public, life, err := p.forward(t.Context(), 7); public.String() != "192.0.2.1:8" || life.Seconds() != 60 {
		t.Errorf("%v for %v: %v", public, life, err)
	}
}

func TestPCPTakesARefusalAtOnce(t *testing.T) {
	for name, b := range map[string][]byte{"NAT-PMP": unhex("00810001 00000005"), "not authorized": changed(aGrant, 3, 2)} {
		if _, err := parseGrant(aMap, b); err == nil || errors.Is(err, errNoAnswer) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzParseGrant(f *testing.F) {
	f.Add(aGrant)
	f.Fuzz(func(t *testing.T, b []byte) {
		if granted, err := parseGrant(aMap, b); err == nil && !bytes.Contains(b, aMap[pcpHeader:][:pcpNonce]) {
			t.Fatalf("%x grants %v without our nonce", b, granted)
		}
	})
}

var loopback = netip.MustParseAddr("127.0.0.1")

func listenOnLoopback(t *testing.T) *net.UDPConn {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: loopback.AsSlice()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func addrOf(conn *net.UDPConn) netip.AddrPort {
	return netip.MustParseAddrPort(conn.LocalAddr().String())
}
