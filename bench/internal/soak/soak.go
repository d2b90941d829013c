package soak

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"runtime/debug"
	"slices"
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
	faults               []fault // that can happen on it
	accusations          accusations
	rng                  *rand.Rand
	trace                io.Writer
	link                 p2p.Conditions
	lines                lines
	padding              []byte
	referee              referee.Referee
	players              []*player
	cuts                 map[[2]*player]int // how many faults hold each direction down; nil is the node
	chores               []func()           // that make time pass, so no timer may run them
	pending              int                // faults that have not ended
	entities             bool               // the games replicate some
	talks                bool               // they send messages, as all with entities do
	small, full, watched bool               // the room has few members; the most players; a crowd of spectators
	gathering            bool               // the games of a large room wait for its players
	settings             uint32             // how many have been set
	commands             bool               // they send some
	records              bool               // some record their matches
	summing              bool               // they have a checksum of their own
	ledger               ledger
	letters              []*letter
	farewells            []farewell
	trap                 *trap
	prey                 replica.Entity // of the trap that has sprung
	healed               bool           // the faults are over
	calm                 bool           // the games leave their tokens be
	identities           byte
	ambush               bool // the next to send a state dies
	flawed, incurable    bool // a game has been corrupted; and repair is off, or has given up
	err                  error
}

type player struct {
	peer
	name       int
	options    p2p.Options
	game       *referee.Game
	tick       p2p.Tick
	beacon     beaconGame
	chat       chat
	lastLetter *letter // for the host
	sights     map[replica.Entity]*sight
	hasLost    map[replica.Entity]bool // from its sight, at any time
	view       int                     // the number of its broker's, in the last call
	space      uint32
	messages   int  // that its game has had
	gone       bool // killed or closed
	killed     bool
	rejoins    int // after a suspension, by the players that it follows

	requests []request
	data     []byte        // that it has given to SetPlayer
	refusals int           // of a seat
	restarts int           // of its game, by a finish or a split
	stopped  time.Duration // when it last had news of a pause or a finish
	resumed  time.Duration // when it last called Resume
	yields   time.Duration // until when it expects another to become the host
}

// Play plays one seed in a simulation, and returns the first promise that was broken. It tells what
// happens to trace, unless that is nil.
func Play(seed uint64, trace io.Writer) error {
	r := newRun(seed, trace)
	r.lines, r.records = newLines(seed), seed%7 < 2
	r.full, r.watched = seed%fullEvery == fullEvery-1, seed%audienceEvery == audienceEvery/2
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
	r := &run{rng: rand.New(rand.NewPCG(seed, 0)), trace: trace, summing: seed%2 == 1, commands: seed%3 == 0, talks: seed%5 < 3, cuts: map[[2]*player]int{}}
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

func (r *run) open() error {
	rules := p2p.Rules{
		Players: pick(r, 2, 2, 3, 3, 3, 4, 4, 5, 2+r.rng.IntN(7), 2+r.rng.IntN(15)), TickRate: pick(r, 60, 60, 60, 60, 30, 20, 120),
		Window: pick(r, 0, 0, 0, 0, 3, 20, p2p.None, p2p.None), InputDelay: pick(r, 0, 0, 2, 5, p2p.None), SaveConfirmedOnly: r.rng.IntN(6) == 0,
		Topology: pick(r, p2p.Auto, p2p.Auto, p2p.Mesh, p2p.Served), OnSilence: pick(r, "", "", p2p.Continue, p2p.Wait),
		Timeout: pick(r, 0, 0, 2*time.Second), Start: pick(r, p2p.WhenSeated, p2p.WhenSeated, p2p.WhenReady), NoRepair: r.rng.IntN(20) == 0,
		Headless: 2, Public: r.rng.IntN(4) == 0,
	}
	if r.small {
		rules.Players, rules.TickRate = min(rules.Players, 4), min(rules.TickRate, 60)
	}
	first := rules.Players // they come before any fault; other seats are left for those who join late
	rules.Players, rules.MinPlayers = min(first+pick(r, 0, 1, 2), 16), pick(r, first, first, 1)
	r.incurable = rules.NoRepair
	r.entities = r.rng.IntN(5) < 2 && rules.Players <= 6 || r.full
	r.talks = r.talks || r.entities
	if r.entities {
		rules.NoRollback = r.rng.IntN(2) == 0
	}
	if r.entities && !r.small {
		first = r.crowd(&rules, first)
	}
	r.commands = r.commands && !rules.NoRollback
	r.say("%+v on %+v, own checksums %v, commands %v, messages %v, entities %v", rules, r.link, r.summing, r.commands, r.talks, r.entities)
	options := r.recorded(r.newOptions(pick(r, 1, 1, 1, 1, 1, 1, p2p.None)))
	host, err := r.Host(r.machine(), options, rules)
	if err != nil {
		return err
	}
	r.play(host, options)
	for free := first - len(host.Seats()); free > 0 && err == nil; free -= options.Seats {
		options = r.newOptions(min(free, pick(r, 1, 1, 1, 1, 1, 1, 1, 2)))
		err = r.admit(options, host.Code())
	}
	if r.watched && err == nil {
		return r.seatAudience(host.Code())
	}
	if r.entities && err == nil && r.rng.IntN(2) == 0 {
		r.invite(r.players[0], r.newOptions(p2p.None))
	}
	// A crowd that fetches large states at once may need longer than recovery on a thin, lossy line.
	if err == nil && (r.entities || len(r.padding) < len(noise()) && r.rng.IntN(2) == 0) && r.rng.IntN(3) == 0 {
		for range pick(r, 1, 3, 5) { // from three on, the node copies their feed
			r.spectate(r.players[0])
		}
	}
	return err
}

func (r *run) newOptions(seats int) p2p.Options {
	seed := make([]byte, ed25519.SeedSize)
	r.identities++
	seed[0] = r.identities
	options := p2p.Options{
		Game: "soak/1", Seats: seats, Identity: ed25519.NewKeyFromSeed(seed), Merge: pick(r, nil, p2p.MergeOr), Settings: seed[:4],
	}
	options.Logger, options.RunAhead = slog.New(&r.accusations), pick(r, 0, 0, 0, 2)
	if r.entities {
		options.Schema = schema
	}
	for range seats {
		options.Players = append(options.Players, p2p.Player{Name: fmt.Sprint("player ", seed[0]), Data: seed[:2], Ready: true})
	}
	return options
}

func (r *run) machine() p2ptest.Machine {
	nat := pick(r, p2ptest.PortRestricted, p2ptest.PortRestricted, p2ptest.FullCone, p2ptest.Public, p2ptest.Symmetric)
	return p2ptest.Machine{NAT: nat, ClockRate: pick(r, 1, 1, 0.995, 1.005)}
}

// admit is a join that must succeed. At 15% loss on each hop, one in some thousands hears nothing in time.
func (r *run) admit(options p2p.Options, code string) error {
	err := r.join(options, code)
	if errors.Is(err, p2p.ErrUnreachable) {
		err = r.join(options, code)
	}
	return err
}

func (r *run) join(options p2p.Options, code string) error {
	options.NoProbing = true // it is slow to simulate, and leaves more links to the relay
	options = r.recorded(options)
	peer, err := r.Join(r.machine(), options, code)
	if err == nil {
		r.play(peer, options)
	}
	return err
}

func (r *run) play(peer peer, options p2p.Options) {
	p := &player{peer: peer, name: len(r.players), options: options, game: r.referee.NewGame()}
	p.chat = chat{owed: map[uint32]span{}, heard: map[*player]*heard{}}
	p.game.Epoch, p.game.Padding = p.Epoch, r.padding
	r.players = append(r.players, p)
	r.say("player %d is peer %d, in seats %v", p.name, p.Room.Peer(), p.Seats())
	r.narrow(p)
	if r.talks {
		r.enrol(p)
	}
	if r.entities {
		r.fail(p, p.World().SetInterest(pick(r, replica.Interest{}, replica.Interest{}, replica.Interest{}, replica.Interest{Range: 100, Near: 40})))
	}
	window, rollback := max(p.Rules().Window, 0), !p.Rules().NoRollback
	var game p2p.Game = p.game
	if r.summing {
		game = referee.Summing{Game: p.game}
	}
	p.Play(game, inputs.Input, func(tick p2p.Tick) {
		if tick.Status != p.tick.Status && tick.Status != p2p.Stalled && p.tick.Status != p2p.Stalled {
			r.say("player %d is %s at frame %d", p.name, tick.Status, tick.Frame)
		}
		p.tick, p.messages = tick, p.messages+tick.Messages
		for _, e := range tick.Events {
			r.saw(p, e)
		}
		if tick.Status == p2p.Paused {
			p.stopped = r.Now()
		}
		r.fail(p, r.accusations.err())
		if rollback {
			r.fail(p, p.game.Check(tick.Frame+tick.Ahead, tick.Confirmed, window+tick.Ahead))
			r.sendCommands(p)
		}
		if r.talks {
			r.readMessages(p)
		}
		if r.talks && tick.Status != p2p.Ended {
			r.converse(p)
		}
		if r.entities && !r.gathering {
			r.fail(p, p.beacon.play(p, r.calm))
			if tick.Status != p2p.Ended {
				r.playTokens(p)
			}
		}
	})
}

func (r *run) saw(p *player, e p2p.Event) {
	if e.Type != p2p.PathChanged && e.Type != p2p.Joined && e.Type != p2p.LobbyChanged {
		r.say("player %d at frame %d: %s peer %d %s%s", p.name, p.tick.Frame, e.Type, e.Peer, e.Reason, e.Topology)
	}
	switch {
	case e.Type == p2p.Desync && !r.flawed, e.Type == p2p.Dismissed && e.Reason == "broken":
		r.fail(p, fmt.Errorf("%+v", e))
	case e.Type == p2p.Split:
		p.restarts++
		p.game.ForgetCommands()
		p.depose()
	case e.Type == p2p.HostChanged && r.Now() > p.yields:
		p.depose()
	case e.Type == p2p.SeatRefused:
		p.refusals++
	case e.Type == p2p.Held, e.Type == p2p.Resumed:
		p.stopped = r.Now()
	case e.Type == p2p.RepairFailed:
		r.incurable = true
	case e.Type == p2p.Transfer && e.Done < e.Total && r.ambush:
		if host := r.hostOf(p); host != nil {
			r.say("player %d dies while a state is under way", host.name)
			r.ambush = false
			r.kill(host)
		}
	case e.Type == p2p.Loading:
		r.After(pick(r, 0, r.upTo(2*time.Second)), func() { _ = p.Loaded() }) // it may have been called off
	case e.Type == p2p.Finished:
		p.restarts, p.stopped = p.breaks()+1, r.Now()
		p.game.Reset()
		if !r.healed && p.Stats().Host == p.Room.Peer() {
			r.setSettings(p)
		}
		fallthrough
	case e.Type == p2p.LobbyChanged:
		_ = p.SetReady(true) // the player may be out of the room already
	}
}

// living returns the players that are in some match.
func (r *run) living() []*player {
	return slices.DeleteFunc(slices.Clone(r.players), func(p *player) bool { return p.gone || p.tick.Status == p2p.Ended })
}

// end is a player's end of a link, where nil is the node's.
func (p *player) end() machine {
	if p == nil {
		return nil
	}
	return p.machine
}
