package p2p_test

import (
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
)

func TestInputsGoTwiceOnlyWhereAndWhileManyAreLost(t *testing.T) {
	far := p2p.Conditions{Delay: 100 * ms, Jitter: 20 * ms, Loss: 0.05}
	bad := far
	bad.Loss = 0.2
	tb := newTable(t, 0, far, p2p.Rules{Players: 2, InputDelay: 2})
	a, b := tb.players[0], tb.players[1]
	expect := func(when string, fromA, fromB int) {
		t.Helper()
		const seconds = 20
		tb.Run(seconds * time.Second) // for the measure of loss to follow
		sent := func() (got [2]int) {
			got[0], _ = tb.Sent(a.Peer, b.Peer)
			got[1], _ = tb.Sent(b.Peer, a.Peer)
			return got
		}
		before := sent()
		tb.advances(60*seconds-5, seconds*time.Second, a, b)
		for i, want := range []int{fromA, fromB} {
			if got := (sent()[i] - before[i]) / seconds; got < want-1 || got > want+5 {
				t.Errorf("%s: player %d sent %d packets a second, want about %d", when, i, got, want)
			}
		}
	}
	expect("at 5% loss", 60, 60)
	tb.Shape(a.Peer, b.Peer, bad)
	expect("with 20% lost one way", 120, 60)
	tb.Shape(a.Peer, b.Peer, far)
	expect("afterwards", 60, 60)
}
