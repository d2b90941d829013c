package wire

import (
	"net/netip"
	"testing"

	"github.com/tandem/tandem/internal/vector"
)

func TestBitVector(t *testing.T) {
	var w BitWriter
	w.Bool(true)
	w.Bits(0x2a5, 10)
	w.Uint(0, 0)
	w.Uint(100, 2)
	w.Int(-3, 1)
	r := ReadBits(vector.Pin(t, "a 1 bit, 2a5 in 10 bits, 0 as Uint(0), 100 as Uint(2), -3 as Int(1)", w.Finish()))
	if !r.Bool() || r.Bits(10) != 0x2a5 || r.Uint(0) != 0 || r.Uint(2) != 100 || r.Int(1) != -3 || !r.Done() {
		t.Error("it decodes as something else")
	}
}

func TestAddressVectors(t *testing.T) {
	for _, text := range []string{"192.0.2.1:7654", "[2001:db8::1]:443"} {
		a := netip.MustParseAddrPort(text)
		if got := AddrPortFrom([AddrPortSize]byte(vector.Pin(t, "the address "+text, AppendAddrPort(nil, a)))); got != a {
			t.Errorf("%v decodes as %v", a, got)
		}
	}
}

func TestKindVector(t *testing.T) {
	vector.Pin(t, "the first bytes of sealed, stream, relayed and relay datagrams", []byte{KindSealed, KindStream, KindRelayed, KindRelay})
}
