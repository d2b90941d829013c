package main

import (
	"errors"
	"time"

	"github.com/tandem/tandem/p2p"
)

// lateJoin brings a third player into a duel.
type lateJoin struct {
	trip       time.Duration
	loss       float64
	rate       int // of the host's uplink; 0 for no limit
	state      []byte
	load, step time.Duration // what they cost the joiner
}

type joinOutcome struct {
	*linkMatch
	seconds       float64
	queue         []time.Duration
	delay, stalls int // the worst in the duel
}

func (j lateJoin) play() (o joinOutcome, err error) {
	o.linkMatch, err = newLinkMatch(p2p.Conditions{Delay: j.trip / 2, Loss: j.loss}, p2p.Rules{Players: 3, MinPlayers: 2}, 2, j.state)
	if err != nil {
		return o, err
	}
	host := o.players[0]
	guest := o.players[1]
	began := o.Now()
	if j.rate > 0 {
		host.Uplink().Set(p2p.Conditions{Rate: j.rate, Queue: deepQueue})
	}
	host.stalls = 0
	guest.stalls = 0
	late, err := o.enter(j.load, j.step)
	if err != nil {
		return o, err
	}
	o.seconds = o.seating(late, began, func() {
		o.queue = append(o.queue, host.Uplink().Queue())
		o.delay = max(o.delay, host.Stats().InputDelay, guest.Stats().InputDelay)
	})
	o.stalls = max(host.stalls, guest.stalls)
	return o, o.err
}

// measure takes as its floor a join with no state and no loss, and adds what the state must cost.
func (j lateJoin) measure() ([]figure, error) {
	o, err1 := j.play()
	bare, err2 := lateJoin{trip: j.trip}.play()
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	floor := bare.seconds + j.load.Seconds()/(1-j.step.Seconds()/frameTime.Seconds())
	var thin []figure
	if j.rate > 0 {
		floor += float64(len(j.state)) / float64(j.rate)
		thin = append(floorOf(figure{"delay", "the duel's highest input delay", "%.0f frames", float64(o.delay)}, float64(bare.delay)),
			figure{"queue_ms", "queue, 95th percentile", "%.0f ms", p95(o.queue)})
	}
	figures := append(floorOf(figure{"seconds", "until it plays", "%.1f s", o.seconds}, floor), thin...)
	return append(figures,
		figure{"stalls", "the duel's stalled frames", "%.0f", float64(o.stalls)},
		figure{"dropouts", "absences and partings", "%.0f", float64(o.absences + o.partings)},
	), nil
}

// hitch hangs one game of three, on lines that take 8 s to carry the state.
func hitch() ([]figure, error) {
	const hang = 700 * time.Millisecond
	b, err := newLinkMatch(p2p.Conditions{Delay: nearTrip / 2, Rate: 500_000}, p2p.Rules{Players: 3}, 3, noise(4<<20))
	if err != nil {
		return nil, err
	}
	p := b.players[2]
	p.Freeze(hang)
	out := b.seating(p, b.Now()+hang, func() {})
	return floorOf(figure{"seconds", "from its end until it plays", "%.2f s", out}, nearTrip.Seconds()), b.err
}
