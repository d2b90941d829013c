package soak

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"sync"
	"time"

	"github.com/tandem/tandem/internal/pads"
	"github.com/tandem/tandem/internal/referee"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
	"github.com/tandem/tandem/sync/replica"
)

const (
	ms = time.Millisecond
	// leastPlay is how long every match lasts, from its last player's coming.
	leastPlay = 20 * time.Second
)

var inputs = pads.Generate(1, 4000)

// noise makes a state take several round trips to send.
var noise = sync.OnceValue(func() []byte {
	b := make([]byte, 140<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // it never fails
	return b
})

// run is one seed's match, and all that splits from it.
type run struct {
	network
	workload
	rng     *rand.Rand
	trace   io.Writer
	link    p2p.Conditions
	lines   lines
	players []*player
	err     error

	identities byte   // how many have been made
	settings   uint32 // likewise
	gathering  bool   // the games of a large room wait for its players
	healed     bool   // the faults are over
	calm       bool   // and the games leave their tokens be

	faults            []fault            // that can happen on the network
	cuts              map[[2]*player]int // how many faults hold each direction down; nil is the node
	chores            []func()           // that make time pass, so no timer may run them
	pending           int                // faults that have not ended
	trap              *trap
	prey              replica.Entity // of the trap that has sprung
	ambush            bool           // the next to send a state dies
	flawed, incurable bool           // a game has been corrupted; and repair is off, or has given up

	referee     referee.Referee
	ledger      ledger
	letters     []*letter
	farewells   []farewell
	accusations accusations
}

// workload is what a seed's games do.
type workload struct {
	padding  []byte // of their states
	entities bool   // they replicate some
	talks    bool   // they send messages, as all with entities do
	commands bool   // they send some
	records  bool   // some record their matches
	summing  bool   // they have a checksum of their own

	small   bool // the room has few members
	full    bool // it has as many players as it can
	watched bool // it has a crowd of spectators
}

// Play plays one seed in a simulation, and returns the first promise that was broken. It tells what
// happens to trace, unless that is nil.
func Play(seed uint64, trace io.Writer) error {
	r := newRun(seed, trace)
	r.lines = newLines(seed)
	r.records = seed%7 < 2
	r.full = seed%fullEvery == fullEvery-1
	r.watched = seed%audienceEvery == audienceEvery/2
	network := p2ptest.New(seed, r.link)
	r.network, r.faults = simulation{network, r.link}, simulatedFaults
	return caught(func() error {
		if err := r.soak(); err != nil {
			return err
		}
		r.sayTraffic(network)
		r.trace = nil
		r.checkPlaybacks()
		return r.err
	})
}

// PlayReal is Play on loopback sockets and by the wall clock, with the goroutines, locks, timers and QUIC of
// real rooms and a real node. The seed gives the rules, but what then happens differs from run to run.
func PlayReal(seed uint64, trace io.Writer) error {
	r := newRun(seed, trace)
	r.small, r.talks = true, true // a process takes its epoch from the world
	network, err := newLoopback(r.link)
	if err != nil {
		return err
	}
	r.network, r.faults = network, faults
	return errors.Join(caught(r.soak), network.Close())
}

func caught(play func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	return play()
}

func newRun(seed uint64, trace io.Writer) *run {
	r := &run{rng: rand.New(rand.NewPCG(seed, 0)), trace: trace, cuts: map[[2]*player]int{}}
	r.workload = workload{summing: seed%2 == 1, commands: seed%3 == 0, talks: seed%5 < 3}
	r.link = p2p.Conditions{Delay: pick(r, 0, 10*ms, 25*ms, 25*ms, 50*ms, 100*ms), Loss: pick(r, 0, 0.02, 0.05, 0.15)}
	r.link.Jitter = pick(r, 0, r.link.Delay/10, r.link.Delay*3/10)
	r.link.Duplicate, r.link.Reorder, r.link.BurstLoss = pick(r, 0, 0.05), pick(r, 0, 0.05), pick(r, 0, 0, 0.03)
	r.padding = noise()[:pick(r, 0, 0, 0, 0, 0, 3000, 3000, len(noise()))]
	return r
}

// soak opens a room, makes it suffer, and demands that it recovers.
func (r *run) soak() error {
	if err := r.open(); err != nil {
		return err
	}
	r.gathering = false
	end := r.Now() + leastPlay
	r.scheduleFaults()
	r.lines.begun = true
	for _, p := range r.players {
		r.narrow(p)
	}
	for r.err == nil && r.pending+len(r.chores) > 0 {
		r.RunUntil(func() bool { return r.err != nil || r.pending == 0 || len(r.chores) > 0 }, time.Hour)
		if len(r.chores) > 0 {
			chore := r.chores[0]
			r.chores = r.chores[1:]
			chore()
		}
	}
	r.say("healed")
	r.healed, r.ambush = true, false
	r.lines.steady(r.need())
	r.wait(max(0, end-r.Now()))
	r.calm = true
	r.demandProgress()
	r.rematch()
	return r.err
}

func (r *run) wait(d time.Duration) { r.RunUntil(func() bool { return r.err != nil }, d) }

// sayTraffic ends the trace with totals, so that it differs if any packet has.
func (r *run) sayTraffic(network *p2ptest.Network) {
	for _, from := range r.players {
		packets, bytes := network.Sent(from.simulated(), nil)
		for _, to := range r.players {
			p, b := network.Sent(from.simulated(), to.simulated())
			packets, bytes = packets+p, bytes+b
		}
		r.say("player %d is at frame %d, and has sent %d packets of %d bytes", from.name, from.tick.Frame, packets, bytes)
	}
}

func pick[T any](r *run, from ...T) T { return from[r.rng.IntN(len(from))] }

func (r *run) upTo(d time.Duration) time.Duration { return time.Duration(r.rng.Int64N(int64(d))) }

func (r *run) say(format string, args ...any) {
	if r.trace != nil {
		_, _ = fmt.Fprintf(r.trace, "%8.3f  %s\n", r.Now().Seconds(), fmt.Sprintf(format, args...))
	}
}

func (r *run) fail(p *player, err error) {
	if r.err == nil && err != nil {
		r.err = fmt.Errorf("at %v, player %d: %w", r.Now().Round(ms), p.name, err)
	}
}
