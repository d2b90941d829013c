package congestion_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/congestion"
	"github.com/tandem/tandem/internal/emulate"
)

const ms, packetSize = time.Millisecond, 1100

// flow always has more to send on one link, unless it is light.
type flow struct {
	*congestion.Window
	trip          time.Duration
	own           emulate.Bottleneck // the far side's downlink
	sent, arrived uint16
	bytes         int  // that have arrived
	light         bool // it has only a small packet now and then
}

type receipt struct {
	at              time.Duration
	flow            *flow
	number, arrived uint16
}

// line is an uplink with its bottleneck.
type line struct {
	congestion.Uplink
	emulate.Conditions
	bottleneck emulate.Bottleneck
	random     *rand.Rand
	now        time.Duration
	flows      []*flow
	receipts   []receipt
	waits      []time.Duration
	lost       int
}

func newLine(c emulate.Conditions) *line {
	l := &line{random: rand.New(rand.NewPCG(1, 2))}
	l.set(c)
	return l
}

func (l *line) set(c emulate.Conditions) {
	c.Queue = cmp.Or(c.Queue, 2*time.Second)
	l.Conditions = c
	l.bottleneck.Set(l.now, c, l.random)
}

func (l *line) open(trip time.Duration) *flow {
	f := &flow{Window: l.Open(), trip: trip}
	f.Expect(l.now, trip)
	l.flows = append(l.flows, f)
	return f
}

func (l *line) send(f *flow, size int, marked bool) {
	f.sent++
	if marked {
		f.Marked(l.now, f.sent, f.sent)
	}
	if l.bottleneck.Full(l.now) || l.random.Float64() < l.Loss {
		l.lost += size
		return
	}
	l.waits = append(l.waits, l.bottleneck.Wait(l.now))
	at := f.own.Pass(l.bottleneck.Pass(l.now, size), size)
	f.arrived, f.bytes = f.arrived+1, f.bytes+size
	if marked && l.random.Float64() >= l.Loss {
		jitter := time.Duration((l.random.Float64()*2 - 1) * float64(l.Jitter))
		l.receipts = append(l.receipts, receipt{at + f.trip + jitter, f, f.sent, f.arrived})
	}
}

// run returns each flow's bytes a second, and the 95th percentile of the queue.
func (l *line) run(d time.Duration) (rates []int, queue time.Duration) {
	l.waits, l.lost = nil, 0
	for _, f := range l.flows {
		f.bytes = 0
	}
	for end := l.now + d; l.now < end; l.now += 2 * ms {
		l.receipts = slices.DeleteFunc(l.receipts, func(r receipt) bool {
			if r.at <= l.now {
				r.flow.Receipt(l.now, r.number, r.arrived)
			}
			return r.at <= l.now
		})
		for _, f := range l.flows {
			if f.Stuck(l.now) {
				l.send(f, 50, true)
			}
			if f.light && l.now%(50*ms) == 0 && f.Room(l.now) > 0 {
				l.send(f, 100, f.Sent(l.now, 100))
			}
			for room := f.BulkRoom(l.now, false); room > 0 && !f.light; room -= packetSize {
				l.send(f, packetSize, f.Sent(l.now, packetSize))
			}
		}
	}
	for _, f := range l.flows {
		rates = append(rates, int(float64(f.bytes)/d.Seconds()))
	}
	slices.Sort(l.waits)
	return rates, l.waits[len(l.waits)*95/100]
}

func TestALinkIsFilledAndItsQueueKeptShort(t *testing.T) {
	for name, c := range map[string]struct {
		emulate.Conditions
		trip    time.Duration
		percent int
	}{
		"thin":          {emulate.Conditions{Rate: 32_000}, 40 * ms, 80},
		"fat":           {emulate.Conditions{Rate: 5_000_000}, 40 * ms, 80},
		"near":          {emulate.Conditions{Rate: 1_000_000}, 2 * ms, 80},
		"far":           {emulate.Conditions{Rate: 1_000_000}, 400 * ms, 75},
		"lossy":         {emulate.Conditions{Rate: 1_000_000, Loss: 0.05}, 100 * ms, 70},
		"very lossy":    {emulate.Conditions{Rate: 250_000, Loss: 0.2}, 100 * ms, 60},
		"jittery":       {emulate.Conditions{Rate: 250_000, Jitter: 30 * ms}, 100 * ms, 70},
		"with no queue": {emulate.Conditions{Rate: 250_000, Queue: 10 * ms}, 60 * ms, 60},
	} {
		l := newLine(c.Conditions)
		l.open(c.trip)
		l.run(5 * time.Second)
		rates, queue := l.run(20 * time.Second)
		lost := float64(l.lost) / float64(l.lost+20*rates[0])
		if rates[0] < c.Rate*c.percent/100 || queue > 100*ms || lost > c.Loss+0.15 {
			t.Errorf("%s: %d of %d bytes a second, a queue of %v, and %.2f lost", name, rates[0], c.Rate, queue, lost)
		}
	}
}

func TestRandomLossThatOnlySometimesStandsOutStarvesNoLink(t *testing.T) {
	for _, loss := range []float64{0.12, 0.15} {
		l := newLine(emulate.Conditions{Rate: 40_000_000, Loss: loss, Jitter: 30 * ms})
		for range 12 {
			l.open(200*ms).own.Set(0, emulate.Conditions{Rate: 40_000, Queue: time.Minute}, l.random)
		}
		l.run(10 * time.Second)
		var all []int
		for range 12 {
			rates, _ := l.run(10 * time.Second)
			all = append(all, rates...)
		}
		slices.Sort(all)
		if low := all[len(all)/10]; low < 22_000 {
			t.Errorf("at a loss of %v, a tenth of the links carry under %d of 40,000 bytes a second", loss, low)
		}
	}
}

func TestOneLinksJitterCutsNoOthers(t *testing.T) {
	l := newLine(emulate.Conditions{Rate: 40_000_000, Jitter: 60 * ms})
	l.open(200*ms).own.Set(0, emulate.Conditions{Rate: 100_000, Queue: time.Minute}, l.random)
	for range 24 {
		l.open(200 * ms).light = true
	}
	l.run(10 * time.Second)
	if rates, _ := l.run(60 * time.Second); rates[0] < 55_000 {
		t.Errorf("%d of 100,000 bytes a second", rates[0])
	}
}

func TestNoLinkIsCrowdedOutHoweverLateOrFar(t *testing.T) {
	l := newLine(emulate.Conditions{Rate: 500_000})
	for _, trip := range []time.Duration{20 * ms, 40 * ms, 160 * ms, 40 * ms, 80 * ms} {
		l.open(trip)
		l.run(3 * time.Second)
	}
	rates, queue := l.run(20 * time.Second)
	if slices.Min(rates) < 45_000 || queue > 60*ms {
		t.Errorf("%v bytes a second, and a queue of %v", rates, queue)
	}
	if rate := l.Uplink.Rate(l.now); rate < 300_000 || rate > 700_000 {
		t.Errorf("the estimate is %d", rate)
	}
}

func TestOneThinLinkDoesNotHoldTheOthersBack(t *testing.T) {
	l := newLine(emulate.Conditions{Rate: 500_000})
	thin := l.open(40 * ms)
	thin.own.Set(0, emulate.Conditions{Rate: 30_000, Queue: time.Minute}, l.random)
	l.open(40 * ms)
	l.run(5 * time.Second)
	if rates, _ := l.run(20 * time.Second); rates[0] < 20_000 || rates[1] < 350_000 || thin.own.Wait(l.now) > 150*ms {
		t.Errorf("%v bytes a second, and a queue of %v", rates, thin.own.Wait(l.now))
	}
}

func TestAWindowFollowsChangesOfTheLink(t *testing.T) {
	l := newLine(emulate.Conditions{Rate: 1_000_000})
	f := l.open(40 * ms)
	for _, c := range []struct {
		rate int
		trip time.Duration
	}{{1_000_000, 40 * ms}, {100_000, 40 * ms}, {1_000_000, 40 * ms}, {1_000_000, 150 * ms}, {1_000_000, 20 * ms}} {
		l.set(emulate.Conditions{Rate: c.rate})
		f.trip = c.trip
		l.run(20 * time.Second)
		if rates, queue := l.run(5 * time.Second); rates[0] < c.rate*7/10 || queue > 60*ms {
			t.Errorf("%+v: %d bytes a second, and a queue of %v", c, rates[0], queue)
		}
	}
}

func TestAWindowWithNoRoomAsksForAReceipt(t *testing.T) {
	for rises := range uint16(8) {
		w, now := new(congestion.Uplink).Open(), time.Duration(0)
		for n := range rises + 1 {
			w.Sent(now, 2000)
			w.Marked(now, n, n)
			now += time.Duration(10+10*n) * ms
			w.Receipt(now, n, n)
		}
		// From here on every receipt is lost.
		for now += time.Second; w.Room(now) > 0; now += 250 * ms {
			w.Sent(now, 60)
		}
		if !w.Stuck(now) {
			t.Errorf("it is shut after %d receipts", rises+1)
		}
	}
}

func TestAWindowGrowsAgainOnceItsRouteHasLeftTCP(t *testing.T) {
	l := newLine(emulate.Conditions{Rate: 1_000_000})
	f := l.open(50 * ms)
	f.OverTCP = true
	for i, trip := range []time.Duration{50 * ms, 90 * ms} { // the second has waited for a lost segment
		f.Sent(l.now, packetSize)
		f.Marked(l.now, uint16(i), 0)
		l.now += trip
		f.Receipt(l.now, uint16(i), 0)
	}
	f.OverTCP = false
	l.run(5 * time.Second)
	if rates, _ := l.run(time.Second); rates[0] < 500_000 {
		t.Errorf("it carries %d bytes a second", rates[0])
	}
}

func TestLinksThatOverrunOnePolicerDoNotPutUpWithAnyLoss(t *testing.T) {
	l := newLine(emulate.Conditions{Rate: 250_000, Queue: 10 * ms})
	for range 4 {
		l.open(60 * ms)
	}
	l.run(30 * time.Second)
	rates, _ := l.run(30 * time.Second)
	if arrived := 30 * (rates[0] + rates[1] + rates[2] + rates[3]); l.lost > arrived {
		t.Errorf("%d bytes were lost, and %d arrived", l.lost, arrived)
	}
}

func TestALongRouteSoonGetsOverASpikeOfDelay(t *testing.T) {
	l := newLine(emulate.Conditions{Rate: 200_000})
	f := l.open(400 * ms)
	l.run(20 * time.Second)
	f.trip = 800 * ms
	l.run(1500 * ms)
	f.trip = 400 * ms
	l.run(10 * time.Second)
	if rates, _ := l.run(2 * time.Second); rates[0] < 150_000 {
		t.Errorf("it carries %d of 200,000 bytes a second", rates[0])
	}
}

// Such is the route between two relayed peers through a relayed host, if each of its four legs loses a fifth.
func TestARouteThatLosesOverHalfStillCarriesALittle(t *testing.T) {
	l := newLine(emulate.Conditions{Rate: 1_000_000, Loss: 0.65})
	l.open(80 * ms)
	l.run(60 * time.Second)
	if rates, _ := l.run(30 * time.Second); rates[0] < 4000 {
		t.Errorf("it carries %d bytes a second", rates[0])
	}
}
