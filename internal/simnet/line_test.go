package simnet

import (
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/wire"
)

func TestALineIsSharedByAllThatCrossesIt(t *testing.T) {
	for _, outwards := range []bool{true, false} {
		n, arrived, last := New(1, emulate.Conditions{Delay: 10 * ms, Rate: 100_000, Queue: 95 * ms}), 0, time.Duration(0)
		count := func(wire.Addr, []byte) { arrived, last = arrived+1, n.Now() }
		hub := n.Add(Public, count)
		for range 20 {
			from, to := hub, n.Add(Public, count)
			if !outwards {
				from, to = to, from
			}
			from.Send(wire.Addr{AddrPort: to.Local()}, make([]byte, 1000-headerBytes))
		}
		n.Run(time.Second)
		// Ten packets at 10 ms each through the hub's line, 10 ms through the other's, and the delay.
		if arrived != 10 || last.Round(ms) != 120*ms {
			t.Errorf("outwards %v: %d arrived, the last at %v", outwards, arrived, last)
		}
	}
}

func TestADownloadFillsTheQueueAndBacksOff(t *testing.T) {
	n := New(1, emulate.Conditions{Rate: 250_000, Queue: 200 * ms})
	line := n.Add(Public, nil).Downlink()
	d := line.Download()
	n.Run(10 * time.Second)
	least, most := time.Hour, time.Duration(0)
	for range 500 {
		n.Run(100 * ms)
		least, most = min(least, line.Wait()), max(most, line.Wait())
	}
	if rate := d.Bytes() / 60; rate < 240_000 || rate > 250_000 || least > 110*ms || most < 190*ms || most > 210*ms {
		t.Errorf("%d bytes a second, with a queue of %v to %v", rate, least, most)
	}
	d.Stop()
	n.Run(time.Second)
	if line.Wait() != 0 {
		t.Errorf("a queue of %v after it stopped", line.Wait())
	}
}
