package path

import (
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/simnet"
)

func TestPayloadsThatDoNotWaitStarveNoneThatDo(t *testing.T) {
	const world, size = Channel(1), 600
	w, a, b := homes(t, 1, fair)
	w.Filter(func(_, _ *simnet.Machine, _ []byte) bool { return false }) // so that the window stays full
	sent, room := 0, map[Channel]int{}
	for tick := range 60 {
		for _, ch := range []Channel{world, Bulk} {
			if given := a.Room(w.Now(), b.self, ch); tick >= 20 {
				room[ch] += given
			}
		}
		a.SendPaced(w.Now(), b.self, world, make([]byte, size))
		if tick >= 20 {
			sent += size + PacedOverhead
		}
		w.Run(time.Second / 60)
	}
	for _, ch := range []Channel{world, Bulk} {
		if room[ch] < sent/5 || room[ch] > sent/2 {
			t.Errorf("channel %d had room for %d bytes while %d went past it", ch, room[ch], sent)
		}
	}
}

// offer has a peer try to send each of the others so many bytes a second under their windows, and returns the
// rates at which it could.
func (w *world) offer(from *peer, rate int, d time.Duration) (rates []int) {
	const world, size = Channel(3), 500
	owed, sent := map[*link]int{}, map[*link]int{}
	for range d / tick {
		for _, l := range from.links {
			owed[l] += rate / 60
			for room := from.Room(w.Now(), l.id, world); room > 0 && owed[l] >= size; room -= size + PacedOverhead {
				from.SendPaced(w.Now(), l.id, world, make([]byte, size))
				owed[l] -= size
				sent[l] += size
			}
		}
		from.arm()
		w.Run(tick)
	}
	for _, l := range from.links {
		rates = append(rates, int(float64(sent[l])/d.Seconds()))
	}
	return rates
}

func TestLossAndJitterStarveNoWindow(t *testing.T) {
	for _, c := range []emulate.Conditions{
		{Delay: 100 * ms, Loss: 0.15},
		{Delay: 100 * ms, Jitter: 30 * ms, Loss: 0.05, Reorder: 0.05},
		{Delay: 100 * ms, Jitter: 30 * ms, Loss: 0.15},
	} {
		w := newWorld(t, 1, c)
		for range 6 {
			w.add(simnet.Public, relayOnly).got = nil
		}
		w.start()
		w.Run(3 * time.Second)
		w.offer(w.peers[0], 1500, 10*time.Second)
		if rates := w.offer(w.peers[0], 30_000, 30*time.Second); slices.Min(rates) < 24_000 {
			t.Errorf("on %+v the links carry %v of 30,000 bytes a second", c, rates)
		}
	}
}

// Loss has the routes audited, for which every packet takes the relay too.
func TestACopyByALongerRouteIsNotTakenForAQueue(t *testing.T) {
	for seed := range uint64(4) {
		w, a, b := homes(t, seed, emulate.Conditions{Delay: 100 * ms})
		a.got, b.got = nil, nil
		w.shapeBoth(a.machine, b.machine, emulate.Conditions{Delay: 100 * ms, Loss: 0.15})
		w.shapeBoth(a.machine, w.node, emulate.Conditions{Delay: 100 * ms, Loss: 0.15})
		for range 200 {
			w.offer(a, 30_000, 100*ms)
			if s := a.Link(w.Now(), b.self); s.Route == Direct && s.Queue > 10*ms {
				t.Fatalf("seed %d: at %v there seems to be a queue of %v", seed, w.Now(), s.Queue)
			}
		}
	}
}

func TestProbesThatAreOvertakenStillTimeTheRoute(t *testing.T) {
	w, a, b := homes(t, 1, emulate.Conditions{Delay: 100 * ms, Jitter: 30 * ms})
	w.play(4 * ms)
	if w.RunUntil(func() bool { return a.Link(w.Now(), b.self).Excess > 100*ms }, 30*time.Second) {
		t.Errorf("at %v a link with no queue seems to have one", w.Now())
	}
}
