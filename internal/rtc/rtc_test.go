package rtc_test

import (
	"crypto/sha256"
	"net/netip"
	"reflect"
	"strings"
	"testing"

	"github.com/tandem/tandem/internal/rtc"
	"github.com/tandem/tandem/internal/vector"
)

var sample = rtc.Description{
	Ufrag: "a+/9", Password: "0123456789abcdefghijklmn", Fingerprint: sha256.Sum256(nil),
	Addrs: []netip.AddrPort{netip.MustParseAddrPort("203.0.113.7:40000"), netip.MustParseAddrPort("[2001:db8::1]:9")},
	Names: []rtc.Name{{UUID: [16]byte{0xab, 15: 1}, Port: 50000}},
}

func sdpOf(d rtc.Description) string {
	sdp := d.Answer(rtc.Client)
	for _, line := range d.Candidates() {
		sdp += "a=" + line + "\r\n"
	}
	return sdp
}

func TestADescriptionSurvivesTheWireAndSDP(t *testing.T) {
	if got, ok := rtc.Parse(vector.Pin(t, "a description with two addresses and a name", sample.Append(nil))); !ok || !reflect.DeepEqual(got, sample) {
		t.Errorf("from the wire: %+v", got)
	}
	others := "a=" + rtc.LiteCandidate("203.0.113.8", 9, true) + "\r\na=" + rtc.LiteCandidate("node.test", 9, false) + "\r\na=candidate:1\r\n"
	if got, ok := rtc.FromSDP(sdpOf(sample) + others + sdpOf(sample)); !ok || !reflect.DeepEqual(got, sample) {
		t.Errorf("from SDP: %+v", got)
	}
}

func TestWhatPagesKnowOfANodeNeverChanges(t *testing.T) {
	key := rtc.LiteKey()
	vector.PinAll(t, "a node's description, and its certificate's key", [][]byte{rtc.Lite().Append(nil), key[:]})
}

func TestAMemberCannotWriteOurSDP(t *testing.T) {
	for _, ufrag := range []string{"", "abc", "ab cd", "ab\r\na=candidate:x", strings.Repeat("a", 65)} {
		d := sample
		d.Ufrag = ufrag
		if _, ok := rtc.Parse(d.Append(nil)); ok {
			t.Errorf("the ufrag %q passes", ufrag)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample.Append(nil))
	f.Fuzz(func(t *testing.T, b []byte) {
		d, ok := rtc.Parse(b)
		if ok && strings.Count(sdpOf(d), "\n") != strings.Count(sample.Answer(rtc.Client), "\n")+len(d.Addrs)+len(d.Names) {
			t.Errorf("it gives %q", sdpOf(d))
		}
	})
}

func FuzzFromSDP(f *testing.F) {
	f.Add(sdpOf(sample))
	f.Fuzz(func(t *testing.T, sdp string) {
		if d, ok := rtc.FromSDP(sdp); ok {
			if _, ok := rtc.Parse(d.Append(nil)); !ok {
				t.Errorf("nobody would take %+v", d)
			}
		}
	})
}
