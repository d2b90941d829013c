package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/sync/replica"
)

const (
	fanOutReceivers = 7
	fanOutDelay     = 3 // ticks, each way
	fanOutLoss      = 0.01
)

func entitiesCommand() *cobra.Command {
	return reporting(&cobra.Command{
		Use:   "entities",
		Short: "The sender's time and allocations for a large world",
		Long: `One World has 10,000 entities, scattered among which 1,000 move and turn every tick. It sends
them to 7 others at 60 Hz, 50 ms away each way with 1% loss. The time is the median of 300 ticks of
the sender's Receive, Begin, Sets and Flush, without encryption or system calls.

The receivers would be on other machines, and here they empty the sender's caches. So the sender
runs twice: among them, and then alone, with the acknowledgements that it got the first time.`,
	}, func(context.Context) ([]figure, error) {
		const moving, resting, ticks = 1000, 9000, 300
		small, err := measureFanOut(moving, resting, ticks)
		if err != nil {
			return nil, err
		}
		large, err := measureFanOut(moving, 10*resting, ticks)
		if err != nil {
			return nil, err
		}
		return []figure{
			{"ms_per_tick", "Time a tick", "%.2f ms", small.ms},
			{"cold_ms_per_tick", "  taking turns with the receivers on one core", "%.2f ms", small.coldMs},
			{"allocs_per_tick", "Allocations a tick", "%.2f", small.allocs},
			{"bytes_per_tick", "Payload a tick to each receiver", "%.0f bytes", small.bytes},
			{"records_per_tick", "Values sent a tick", "%.0f", small.records},
			{"encodings_per_tick", "  coded rather than copied", "%.0f", small.encodings},
			{"large_ms_per_tick", "Time a tick with ten times the resting entities", "%.2f ms", large.ms},
			{"large_time_ratio", "  over the time above", "%.2f times", large.ms / small.ms},
			{"large_cold_ms_per_tick", "  taking turns with the receivers", "%.2f ms", large.coldMs},
			{"large_allocs_per_tick", "  allocations a tick", "%.2f", large.allocs},
		}, nil
	})
}

type walker struct {
	Position replica.Vec3 `replica:"min=-512,max=512,precision=0.001,smooth"`
	Facing   replica.Quat `replica:"bits=10,smooth"`
	Health   uint8
}

// walk takes each walker round a circle of its own.
func walk(i, tick int) walker {
	angle := float64(i) + float64(tick)*(0.005+float64(i%17)/1000)
	sin, cos := math.Sincos(angle)
	z, w := math.Sincos(angle / 2)
	return walker{replica.Vec3{X: float64(i%800-400) + 5*cos, Y: float64(i/800) + 5*sin, Z: 1}, replica.Quat{Z: z, W: w}, 100}
}

// fanOut is a sender, which is world 0, and its receivers.
type fanOut struct {
	component *replica.Component[walker]
	worlds    []*replica.World
	ids       []replica.Entity
	moving    []int // indices in ids
	values    []walker
	random    *rand.Rand
	tick      int
	// By tick of arrival and receiver. They keep their memory, as the sender is charged for its sends.
	boxes [fanOutDelay + 1][fanOutReceivers + 1]mailbox
	heard []mailbox // by the sender, in each tick
	alone bool      // the receivers stand still, and the sender hears the same again
}

type mailbox struct {
	data    []byte
	packets []packetSpan
}

type packetSpan struct{ from, begin, end int }

// fanOutCost is the sender's cost of one tick.
type fanOutCost struct{ ms, coldMs, allocs, bytes, records, encodings float64 }

func newFanOut(moving, resting int) (c *fanOut, err error) {
	c = &fanOut{random: rand.New(rand.NewPCG(1, 1)), values: make([]walker, moving)}
	schema := &replica.Schema{}
	c.component, err = replica.Register[walker](schema, "walker")
	if err != nil {
		return nil, err
	}
	peer := func(n int) replica.Peer { return replica.Peer{Number: n, Space: uint32(n + 1)} }
	for n := range fanOutReceivers + 1 {
		w, err := replica.NewWorld(replica.Config{
			Options: replica.Options{Budget: 64 << 20}, Schema: schema, Self: peer(n), TickRate: 60, Memory: 1 << 30,
			Send: func(to int, packet []byte) { c.post(n, to, packet) },
		})
		if err != nil {
			return nil, err
		}
		c.worlds = append(c.worlds, w)
		if n > 0 {
			w.AddPeer(peer(0))
			c.worlds[0].AddPeer(peer(n))
		}
	}
	for i := range moving + resting {
		id, err := c.worlds[0].Spawn(replica.Spawn{})
		err = cmp.Or(err, c.component.Set(c.worlds[0], id, walk(i, 0)))
		if err != nil {
			return nil, err
		}
		c.ids = append(c.ids, id)
		if i%((moving+resting)/moving) == 0 && len(c.moving) < moving {
			c.moving = append(c.moving, i)
		}
	}
	return c, nil
}

func (c *fanOut) post(from, to int, packet []byte) {
	if c.random.Float64() < fanOutLoss {
		return
	}
	box := &c.boxes[(c.tick+fanOutDelay)%len(c.boxes)][to]
	box.packets = append(box.packets, packetSpan{from, len(box.data), len(box.data) + len(packet)})
	box.data = append(box.data, packet...)
}

// run is one tick of one world.
func (c *fanOut) run(n int) (err error) {
	w, box, now := c.worlds[n], &c.boxes[c.tick%len(c.boxes)][n], time.Duration(c.tick)*frameTime
	for _, p := range box.packets {
		w.Receive(now, p.from, box.data[p.begin:p.end])
	}
	box.data, box.packets = box.data[:0], box.packets[:0]
	w.Begin(now, 1)
	for i := 0; n == 0 && err == nil && i < len(c.moving); i++ {
		err = c.component.Set(w, c.ids[c.moving[i]], c.values[i])
	}
	w.Flush(now)
	return err
}

// step is one tick of all, and returns the sender's part in it.
func (c *fanOut) step() (took time.Duration, allocs uint64, err error) {
	c.tick++
	for i, index := range c.moving {
		c.values[i] = walk(index, c.tick)
	}
	if box := &c.boxes[c.tick%len(c.boxes)][0]; c.alone {
		*box = c.heard[c.tick-1]
	} else {
		c.heard = append(c.heard, mailbox{slices.Clone(box.data), slices.Clone(box.packets)})
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	began := time.Now()
	err = c.run(0)
	took = time.Since(began)
	runtime.ReadMemStats(&after)
	for n := 1; n <= fanOutReceivers; n++ {
		if box := &c.boxes[c.tick%len(c.boxes)][n]; c.alone {
			box.data, box.packets = box.data[:0], box.packets[:0]
			continue
		}
		err = cmp.Or(err, c.run(n))
	}
	return took, after.Mallocs - before.Mallocs, err
}

// current reports whether every receiver has every entity, and the right and recent place of each that moves.
func (c *fanOut) current() bool {
	const maxAge = fanOutDelay + 4 // ticks: so many losses in a row are beyond chance
	owner := c.worlds[0]
	for _, w := range c.worlds[1:] {
		for _, index := range c.moving {
			got, _ := c.component.Get(w, c.ids[index])
			info, _ := w.Info(c.ids[index])
			age := owner.Tick() - info.Tick
			if want := walk(index, c.tick-age).Position; age > maxAge || math.Hypot(got.Position.X-want.X, got.Position.Y-want.Y) > 0.001 {
				return false
			}
		}
		for _, id := range c.ids {
			if _, ok := w.Info(id); !ok {
				return false
			}
		}
	}
	return true
}

func measureFanOut(moving, resting, ticks int) (fanOutCost, error) {
	// patience is the most ticks for the spawns to arrive, and warmTicks let the buffers reach their size.
	const patience, warmTicks = 6000, 200
	c, err := newFanOut(moving, resting)
	for err == nil && (c.tick%30 != 0 || c.tick < patience && !c.current()) {
		_, _, err = c.step()
	}
	if err != nil {
		return fanOutCost{}, err
	}
	start := c.tick + warmTicks
	cold, err := c.measure(start, ticks)
	if err != nil || !c.current() {
		return fanOutCost{}, cmp.Or(err, fmt.Errorf("after %d ticks, a receiver's values are missing, stale or wrong", c.tick))
	}
	heard, sent := c.heard, c.worlds[0].Stats()
	c, err = newFanOut(moving, resting)
	if err != nil {
		return fanOutCost{}, err
	}
	c.heard, c.alone = heard, true
	cost, err := c.measure(start, ticks)
	if err == nil && c.worlds[0].Stats() != sent {
		err = errors.New("the sender did other work alone than among its receivers")
	}
	cost.coldMs = cold.ms
	return cost, err
}

// measure runs up to the tick start, and then times so many more.
func (c *fanOut) measure(start, ticks int) (cost fanOutCost, err error) {
	for c.tick < start {
		if _, _, err := c.step(); err != nil {
			return cost, err
		}
	}
	runtime.GC()
	before := c.worlds[0].Stats()
	times := make([]float64, ticks)
	n := float64(ticks)
	for i := range times {
		took, allocs, err := c.step()
		if err != nil {
			return cost, err
		}
		times[i] = took.Seconds() * 1e3
		cost.allocs += float64(allocs) / n
	}
	after := c.worlds[0].Stats()
	cost.ms = median(times)
	cost.bytes = float64(after.Bytes-before.Bytes) / n / fanOutReceivers
	cost.records, cost.encodings = float64(after.Records-before.Records)/n, float64(after.Encodings-before.Encodings)/n
	return cost, nil
}
