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
	*p2ptest.Network
	rng               *rand.Rand
	trace             io.Writer
	link              p2p.Conditions
	lines             lines
	padding           []byte
	referee           referee.Referee
	players           []*player
	cuts              map[[2]*player]int // how many faults hold each direction down; nil is the node
	chores            []func()           // that make time pass, so no timer may run them
	pending           int                // faults that have not ended
	entities          bool               // the games replicate some
	commands          bool               // they send some
	records           bool               // some record their matches
	summing           bool               // they have a checksum of their own
	ledger            ledger
	letters           []*letter
	farewells         []farewell
	trap              *trap
	prey              replica.Entity // of the trap that has sprung
	calm              bool           // the games leave their tokens be
	identities        byte
	ambush            bool // the next to send a state dies
	flawed, incurable bool // a game has been corrupted; and repair is off, or has given up
	err               error
}

type player struct {
	*p2ptest.Peer
	name     int
	options  p2p.Options
	game     *referee.Game
	tick     p2p.Tick
	beacon   beaconGame
	sights   map[replica.Entity]*sight
	hasLost  map[replica.Entity]bool // from its sight, at any time
	view     int                     // the number of its broker's, in the last call
	space    uint32
	messages int  // that its game has had
	gone     bool // killed or closed
	killed   bool
	rejoins  int // after a suspension, by the players that it follows
}

// Play plays one seed, and returns the first promise that was broken. It tells what
// happens to trace, unless that is nil.
func Play(seed uint64, trace io.Writer) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	r := &run{rng: rand.New(rand.NewPCG(seed, 0)), trace: trace, lines: newLines(seed), summing: seed%2 == 1, commands: seed%3 == 0, records: seed%7 < 2, cuts: map[[2]*player]int{}}
	r.link = p2p.Conditions{Delay: pick(r, 0, 10*ms, 25*ms, 25*ms, 50*ms, 100*ms), Loss: pick(r, 0, 0.02, 0.05, 0.15)}
	r.link.Jitter = pick(r, 0, r.link.Delay/10, r.link.Delay*3/10)
	r.link.Duplicate, r.link.Reorder, r.link.BurstLoss = pick(r, 0, 0.05), pick(r, 0, 0.05), pick(r, 0, 0, 0.03)
	r.padding = noise()[:pick(r, 0, 0, 0, 0, 0, 3000, 3000, len(noise()))]
	r.Network = p2ptest.New(seed, r.link)
	if err := r.open(); err != nil {
		return err
	}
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
	r.ambush = false
	r.lines.steady()
	r.Run(max(0, end-r.Now()))
	r.calm = true
	r.demandProgress()
	r.sayTraffic()
	r.trace = nil
	r.checkPlaybacks()
	return r.err
}

// sayTraffic ends the trace with totals, so that it differs if any packet has.
func (r *run) sayTraffic() {
	for _, from := range r.players {
		packets, bytes := r.Sent(from.Peer, nil)
		for _, to := range r.players {
			p, b := r.Sent(from.Peer, to.Peer)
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
	first := rules.Players // they come before any fault; other seats are left for those who join late
	rules.Players, rules.MinPlayers = min(first+pick(r, 0, 1, 2), 16), pick(r, first, first, 1)
	r.incurable = rules.NoRepair
	r.entities = r.rng.IntN(5) < 2 && rules.Players <= 6
	if r.entities {
		rules.NoRollback = r.rng.IntN(2) == 0
		first = r.crowd(&rules, first)
	}
	r.commands = r.commands && !rules.NoRollback
	r.say("%+v on %+v, own checksums %v, commands %v", rules, r.link, r.summing, r.commands)
	options := r.recorded(r.newOptions(pick(r, 1, 1, 1, 1, 1, 1, p2p.None)))
	host, err := r.Host(r.machine(), options, rules)
	if err != nil {
		return err
	}
	r.play(host, options)
	for free := first - len(host.Seats()); free > 0 && err == nil; free -= options.Seats {
		options = r.newOptions(min(free, pick(r, 1, 1, 1, 1, 1, 1, 1, 2)))
		// At 15% loss on each hop, one join in some thousands hears nothing in time.
		err = r.join(options, host.Code())
		if errors.Is(err, p2p.ErrUnreachable) {
			err = r.join(options, host.Code())
		}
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
	options.Logger, options.RunAhead = slog.New(accusations{r}), pick(r, 0, 0, 0, 2)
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

func (r *run) join(options p2p.Options, code string) error {
	options.NoProbing = true // it is slow to simulate, and leaves more links to the relay
	options = r.recorded(options)
	peer, err := r.Join(r.machine(), options, code)
	if err == nil {
		r.play(peer, options)
	}
	return err
}

func (r *run) play(peer *p2ptest.Peer, options p2p.Options) {
	p := &player{Peer: peer, name: len(r.players), options: options, game: r.referee.NewGame()}
	p.game.Epoch, p.game.Padding = p.Epoch, r.padding
	r.players = append(r.players, p)
	r.say("player %d is peer %d, in seats %v", p.name, p.Room.Peer(), p.Seats())
	r.narrow(p)
	if r.entities {
		r.enrol(p)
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
		if rollback {
			r.fail(p, p.game.Check(tick.Frame+tick.Ahead, tick.Confirmed, window+tick.Ahead))
			r.sendCommands(p)
		}
		if r.entities {
			r.fail(p, p.beacon.play(p, r.calm))
		}
		if r.entities && tick.Status != p2p.Ended {
			r.playTokens(p)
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
		p.game.ForgetCommands()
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
		p.game.Reset()
		fallthrough
	case e.Type == p2p.LobbyChanged:
		_ = p.SetReady(true) // the player may be out of the room already
	}
}

// living returns the players that are in some match.
func (r *run) living() []*player {
	return slices.DeleteFunc(slices.Clone(r.players), func(p *player) bool { return p.gone || p.tick.Status == p2p.Ended })
}

func (p *player) peer() *p2ptest.Peer {
	if p == nil {
		return nil
	}
	return p.Peer
}
