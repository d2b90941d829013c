package path

import (
	"net/netip"
	"reflect"
	"testing"

	"github.com/tandem/tandem/internal/vector"
	"github.com/tandem/tandem/internal/wire"
)

func TestSealVector(t *testing.T) {
	ours := KeyShare{key: [keySize]byte([]byte("0123456789abcdef")), index: 5}
	theirs, err := ParseKeyShare(vector.Pin(t, "key share: the key 0123456789abcdef, and link index 5", ours.Append(nil)))
	if err != nil || theirs != ours {
		t.Fatal(theirs, err)
	}
	x, err := newBox(ours)
	if err != nil {
		t.Fatal(err)
	}
	const counter = 0x01020304
	sealed := x.seal(append(make([]byte, headerSize, 64), "\x01abc"...), 7, counter)
	plain, got, ok := x.open(vector.Pin(t, "sealed: abc on channel 1 under that key, for link index 7, with counter 01020304", sealed), counter-9)
	if !ok || got != counter || string(plain) != "\x01abc" {
		t.Errorf("opened as %q, %#x", plain, got)
	}
}

func TestCopyVector(t *testing.T) {
	key, err := newGroupKey(2, [keySize]byte([]byte("0123456789abcdef")))
	if err != nil {
		t.Fatal(err)
	}
	body := vector.Pin(t, "a copy's body: abc on channel 1, with serial 6, under that key in epoch 2", key.seal(nil, 6, 1, []byte("abc")))
	if ch, payload, ok := key.open(6, body); !ok || ch != 1 || string(payload) != "abc" {
		t.Errorf("opened as %q on channel %d", payload, ch)
	}
}

func TestFrameVectors(t *testing.T) {
	control := func(op byte, rest string) frame { return frame{control: true, body: append([]byte{op}, rest...)} }
	address := string(wire.AppendAddrPort(nil, netip.MustParseAddrPort("192.0.2.1:7654")))
	names := func(f facts) frame { return control(opAddresses, string([]byte{byte(f)})+address) }
	for description, f := range map[string]frame{
		"frame: abc on channel 1, heard on the direct route": {channel: 1, heard: 1 << direct, body: []byte("abc")},
		"frame: abc on channel 4, heard through the host":    {channel: 4, heard: 1 << hosted, body: []byte("abc")},
		"frame: a piece, heard through the relay":            {channel: Stream, heard: 1 << relayed, body: []byte("\x00abc")},
		"probe: of the relay, with an echo, in answer":       {control: true, hasProbe: true, body: []byte{}, probe: probe{route: relayed, stamp: 1, echo: 2, sent: 3, echoes: true, answers: true}},
		"probe: idle, and avoiding the host":                 {control: true, hasProbe: true, body: []byte{}, probe: probe{idle: true, avoids: 1 << hosted}},
		"probe: asking for an audit, with abc on channel 3":  {channel: 3, hasProbe: true, body: []byte("abc"), probe: probe{audit: true}},
		"control: punch, with token 12345678 and stamp 1":    control(opPunch, "12345678\x00\x01"),
		"control: punched":                                               control(opPunched, "12345678\x00\x01"),
		"control: names, likely a cone, relay-only":                      names(isRelayOnly | facts(likelyCone)<<natShift),
		"control: names, likely symmetric, not probing":                  names(isNotProbing | facts(likelySymmetric)<<natShift),
		"control: names, a cone, on TCP":                                 names(isOnTCP | facts(cone)<<natShift),
		"control: names, symmetric":                                      names(facts(symmetric) << natShift),
		"frame: abc on channel 5, marked":                                {channel: Bulk, marked: true, body: []byte("abc")},
		"control: mark":                                                  control(opMark, ""),
		"control: receipt for counter 0102, with 0304 payloads received": control(opReceipt, "\x01\x02\x03\x04"),
		"control: group key 0123456789abcdef, of epoch 2":                control(opGroupKey, "\x00\x00\x00\x020123456789abcdef"),
		"control: has the group key of epoch 2":                          control(opHasKey, "\x00\x00\x00\x02"),
		"control: gets copies, and has the key of epoch 2":               control(opGetsCopies, "\x00\x00\x00\x02"),
		"control: scan":                                                  control(opScan, ""),
		"control: lossy":                                                 control(opLossy, ""),
		"control: simultaneous open, try 1 from port 7654 in 50 ms":      control(opSimOpen, "\x01\x1d\xe6\x00\x32"),
		"control: forward a piece to member 2":                           control(opForward, "\x00\x00\x00\x02\x81\x00abc"),
		"control: forwarded, a piece from member 3":                      control(opForwarded, "\x00\x00\x00\x03\x81\x00abc"),
	} {
		var got frame
		if !got.parse(vector.Pin(t, description, f.append(nil))) || !reflect.DeepEqual(got, f) {
			t.Errorf("%s: decoded as %+v", description, got)
		}
	}
}
