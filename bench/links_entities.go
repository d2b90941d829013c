package main

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

// mote is six bytes that cannot be predicted, and when they were set.
type mote struct {
	X, Y, Z uint16
	SetMS   int32 `replica:"min=0,max=1000000"`
}

// thinEntities has the host change more in each tick than its uplink can carry.
func thinEntities(guests int) ([]figure, error) {
	const count, moteBytes, rate = 200, 6, 64_000
	schema := new(replica.Schema)
	motes, err := replica.Register[mote](schema, "mote")
	if err != nil {
		return nil, err
	}
	s, err := newStage(1, p2p.Conditions{Delay: nearTrip / 2}, 1+guests, p2p.Options{Schema: schema})
	if err != nil {
		return nil, err
	}
	host := s.peers[0]
	rng := rand.New(rand.NewPCG(1, 0))
	partings := 0
	host.Uplink().Set(p2p.Conditions{Rate: rate, Queue: deepQueue})
	var all [count]replica.Entity
	for i := range all {
		all[i], err = host.World().Spawn(replica.Spawn{})
		if err != nil {
			return nil, err
		}
	}
	s.games[0] = func(tick p2p.Tick) (err error) {
		if slices.ContainsFunc(tick.Events, parts) {
			partings++
		}
		for i := 0; i < count && partings == 0 && err == nil; i++ {
			r := rng.Uint64()
			err = motes.Set(host.World(), all[i], mote{uint16(r), uint16(r >> 16), uint16(r >> 32), int32(s.Now().Milliseconds())})
		}
		return err
	}
	s.Run(2 * warmUp)

	var queue []time.Duration
	ages := make([][]time.Duration, guests)
	for range time.Minute / frameTime {
		s.Run(frameTime)
		queue = append(queue, host.Uplink().Queue())
		for i, guest := range s.peers[1:] {
			m, _ := motes.Get(guest.World(), all[rng.IntN(count)]) // a missing one is as old as the match
			ages[i] = append(ages[i], s.Now()-time.Duration(m.SetMS)*time.Millisecond)
		}
	}
	var byGuest []float64
	for _, a := range ages {
		byGuest = append(byGuest, p95(a))
	}
	round := float64(count*moteBytes*guests) / rate
	return append(floorOf(figure{"age_ms", "age at the worst guest, 95th percentile", "%.0f ms", slices.Max(byGuest)}, 1000*(nearTrip.Seconds()/2+0.95*round)),
		figure{"best_age_ms", "at the best", "%.0f ms", slices.Min(byGuest)},
		figure{"queue_ms", "queue, 95th percentile", "%.0f ms", p95(queue)},
		figure{"partings", "partings", "%.0f", float64(partings)},
	), s.err
}
