package rendezvous

import (
	"net/netip"
	"testing"
	"time"
)

func TestGuessesMadeAtOnceAreAllPaidFor(t *testing.T) {
	a, source := allowances[netip.Prefix]{rate: 1, burst: 3}, netip.MustParsePrefix("192.0.2.1/32")
	for range 100 {
		a.charge(source)
	}
	if left := a.buckets[source].TokensAt(time.Now().Add(time.Minute)); left >= 1 {
		t.Errorf("a minute after 100 guesses, at one a second, %.0f more are allowed", left)
	}
}
