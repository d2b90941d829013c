package stun

import (
	"net"
	"testing"

	"github.com/pion/stun/v2"
)

func FuzzMappedAddress(f *testing.F) {
	for _, ip := range []string{"192.0.2.1", "2001:db8::1"} {
		f.Add(stun.MustBuild(stun.BindingSuccess, &stun.XORMappedAddress{IP: net.ParseIP(ip), Port: 7654}, stun.Fingerprint).Raw)
	}
	f.Add(stun.MustBuild(stun.BindingSuccess, stun.RawAttribute{Type: stun.AttrXORMappedAddress, Value: []byte{0}}).Raw)
	f.Fuzz(func(t *testing.T, datagram []byte) {
		var m stun.Message
		addr, ok := MappedAddress(datagram, &m)
		if !ok {
			return
		}
		answer := stun.MustBuild(stun.BindingSuccess, &stun.XORMappedAddress{IP: addr.Addr().AsSlice(), Port: int(addr.Port())})
		if again, _ := MappedAddress(answer.Raw, &m); !addr.IsValid() || again != addr {
			t.Errorf("read %v, and then %v", addr, again)
		}
	})
}
