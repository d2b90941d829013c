package directory

import (
	"net/netip"
	"testing"
	"time"
)

func TestGuessesMadeAtOnceAreAllPaidFor(t *testing.T) {
	a, source := newAllowances[netip.Prefix](time.Second, 3), netip.MustParsePrefix("192.0.2.1/32")
	for range 100 {
		a.charge(0, source)
	}
	if !a.spent(time.Minute, source) || a.spent(98*time.Second, source) {
		t.Error("100 guesses, at one a second after the first three, are paid for after 98 s and no sooner")
	}
}
