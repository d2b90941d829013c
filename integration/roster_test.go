package integration

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
)

func TestAKilledHostIsReplacedAndItsCodeStillWorks(t *testing.T) {
	t.Parallel()
	at := []string{"--rendezvous", startNode(t)}
	tb, code := gather(t, params{"timeout_ms": 3000}, startSidecar(t, at...), startSidecar(t, at...), startSidecar(t, at...))
	tb.kill(0)
	tb.untilEach("a new host, and steps without the old", func(p *sidecar) bool {
		return slices.Contains(p.events, "host_changed") && slices.Contains(p.events, "absent") && p.inputs[0] == nil
	})
	tb.play()
	if a, b := tb.players[0].stats(t).Host, tb.players[1].stats(t).Host; a != b || a == 0 {
		t.Errorf("the survivors name the hosts %d and %d", a, b)
	}

	tb.untilEach("the seat to be free", func(p *sidecar) bool { return slices.Contains(p.events, "left timeout") })
	if seats := tb.join(startSidecar(t, at...), code); !slices.Equal(seats, []int{0}) {
		t.Errorf("the newcomer has the seats %v", seats)
	}
	tb.untilEach("the newcomer's inputs", func(p *sidecar) bool { return len(p.inputs) > 0 && len(p.inputs[0]) > 0 })
	tb.play()
}

func TestARestartedPlayerGetsItsSeatBack(t *testing.T) {
	t.Parallel()
	padding := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(padding)
	for _, c := range []struct{ players, victim int }{{3, 2}, {2, 1}, {2, 0}} {
		t.Run(fmt.Sprintf("seat %d of %d", c.victim, c.players), func(t *testing.T) {
			t.Parallel()
			node, keys := startNode(t), t.TempDir()
			start := func(seat int) *sidecar {
				s := startSidecar(t, "--rendezvous", node, "--identity", filepath.Join(keys, fmt.Sprint(seat)))
				s.padding = padding
				return s
			}
			var players []*sidecar
			for seat := range c.players {
				players = append(players, start(seat))
			}
			// The seat is kept for longer than any wait, so only the identity can open it.
			tb, code := gather(t, params{"timeout_ms": 2 * patience.Milliseconds()}, players...)
			tb.kill(c.victim)

			again := start(c.victim)
			if seats := tb.join(again, code); !slices.Equal(seats, []int{c.victim}) {
				t.Fatalf("it has the seats %v", seats)
			}
			tb.untilEach("its return", func(p *sidecar) bool {
				return (p.transfers > 0 || slices.Contains(p.events, "returned")) && len(p.inputs) > 0 && len(p.inputs[c.victim]) > 0
			})
			tb.play()
			if again.transfers == 0 {
				t.Error("it loaded no state")
			}
			for _, peer := range tb.players[0].peers(t) {
				if !peer.Present {
					t.Errorf("peer %d is not present%s", peer.Peer, tb.describe())
				}
			}
		})
	}
}
