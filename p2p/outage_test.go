// These run on one goroutine, so the race detector would only slow them down.

//go:build !race

package p2p_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

// heldInTurn returns traces of 30 s for an uplink and a downlink. After a second they stop in turn, each for
// hold, so many times in all.
func heldInTurn(hold time.Duration, turns int) (traces [2][]int) {
	for at := range 30_000 {
		since := time.Duration(at)*ms - time.Second
		turn := int(since / hold)
		for side := range traces {
			if since < 0 || turn >= turns || turn%2 != side {
				traces[side] = append(traces[side], at)
			}
		}
	}
	return traces
}

func (p *player) follow(traces [2][]int) {
	p.Uplink().Follow(traces[0], time.Minute)
	p.Downlink().Follow(traces[1], time.Minute)
}

// staysWhole demands that nobody has been parted from the others.
func (tb *table) staysWhole() {
	tb.t.Helper()
	for _, p := range tb.players {
		if len(p.saw(p2p.Split))+len(p.saw(p2p.Left)) > 0 || p.Err() != nil {
			tb.t.Fatalf("seats %v saw %v and %v; error %v", p.Seats(), p.saw(p2p.Split), p.saw(p2p.Left), p.Err())
		}
	}
}

func TestOutagesDoNotAddUp(t *testing.T) {
	for _, hold := range []time.Duration{700 * ms, 1500 * ms, 3 * time.Second, 4 * time.Second} {
		for mobile := range 2 {
			t.Run(fmt.Sprint(hold, " at peer ", mobile), func(t *testing.T) {
				tb := settledTable(t, 1, clean, p2p.Rules{Players: 2}, nil)
				turns := int(16 * time.Second / hold)
				tb.players[mobile].follow(heldInTurn(hold, turns))
				tb.Run(time.Second + hold*time.Duration(turns) + 500*ms)
				tb.advances(115, 2*time.Second, tb.players...)
				tb.staysWhole()
			})
		}
	}
}

func TestAnOutageInOneDirectionStillTimesOut(t *testing.T) {
	for mobile := range 2 {
		tb := settledTable(t, 1, clean, p2p.Rules{Players: 2}, nil)
		tb.players[mobile].follow(heldInTurn(20*time.Second, 1))
		tb.until("split", 7*time.Second, func() bool {
			return len(tb.players[0].saw(p2p.Split)) > 0 && len(tb.players[1].saw(p2p.Split)) > 0
		})
	}
}

// fading returns traces on which, from 2 s to 22 s, the downlink carries under 4 kB/s in fits and starts.
func fading() (traces [2][]int) {
	for at := range 30_000 {
		traces[0] = append(traces[0], at)
		if at < 2000 || at >= 22_000 || at%1200 == 0 || at%1200 == 300 || at%1200 == 450 {
			traces[1] = append(traces[1], at)
		}
	}
	return traces
}

func TestOutagesRaiseNeitherTheUploadNorTheInputDelay(t *testing.T) {
	for name, falter := range map[string]func(*player){
		"in turn": func(p *player) { p.follow(heldInTurn(1500*ms, 8)) },
		"fading":  func(p *player) { p.follow(fading()) },
		"on a train": func(p *player) {
			p.Uplink().Set(p2p.PhoneOnTrain())
			p.Downlink().Set(p2p.PhoneOnTrain())
		},
	} {
		for mobile := range 2 {
			t.Run(fmt.Sprint(name, " at peer ", mobile), func(t *testing.T) {
				tb := settledTable(t, 1, p2p.Conditions{Delay: 15 * ms}, p2p.Rules{Players: 2}, nil)
				p := tb.players[mobile]
				falter(p)
				var upload, delay int
				var queue time.Duration
				for range 60 {
					before := p.Uplink().Offered()
					tb.Run(time.Second)
					upload, queue = max(upload, p.Uplink().Offered()-before), max(queue, p.Downlink().Queue())
					delay = max(delay, tb.players[0].Stats().InputDelay, tb.players[1].Stats().InputDelay)
				}
				tb.staysWhole()
				t.Logf("at most %d bytes a second, a queue of %v and %d frames of delay", upload, queue, delay)
				if upload > 12_000 || queue > 3*time.Second || delay > 4 {
					t.Error("that is too much")
				}
			})
		}
	}
}

func TestAServedGuestsQueueDrainsOnceADownloadEnds(t *testing.T) {
	for seed := range uint64(3) {
		tb := newTable(t, seed, p2p.Conditions{Delay: 100 * ms}, p2p.Rules{Players: 6, TickRate: 120, Topology: p2p.Served, OnSilence: p2p.Wait})
		line := tb.players[1].Downlink()
		line.Set(p2p.Conditions{Rate: 40_000, Queue: time.Second})
		download := line.Download()
		tb.Run(10 * time.Second)
		download.Stop()
		tb.Run(10 * time.Second)
		if queue := line.Queue(); queue > 100*ms {
			t.Errorf("seed %d: the queue is %v", seed, queue)
		}
	}
}

func TestAPlayerWithARoundTripOfOverASecondIsRepaired(t *testing.T) {
	tb := newTable(t, 1, clean, p2p.Rules{Players: 3, OnSilence: p2p.Wait})
	far := tb.players[2]
	for _, line := range []p2ptest.Line{far.Uplink(), far.Downlink()} {
		line.Set(p2p.Conditions{Delay: 550 * ms})
	}
	tb.Run(10 * time.Second)
	tb.corrupted = true
	far.game.Corrupt(1)
	tb.until("a repair", 30*time.Second, func() bool { return len(far.saw(p2p.Repaired)) > 0 })
}
