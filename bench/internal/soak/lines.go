package soak

import (
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

const (
	// packetRoom is the bytes for one link in one tick. By the manual, 512 kbit/s carry seven links at 60 Hz.
	packetRoom = 150
	// servedRoom, for each member, replaces that in a room of over meshLimit, whose host repeats everyone's inputs.
	servedRoom, meshLimit = 25, 8
	// entityRoom is added for each member whose entities a host may have to fan out. A handoff defines a group anew to all.
	entityRoom = 80
	// commandRate is the bytes a second on each link that a room's commands may come to, with a few of the largest.
	commandRate = 12_000
)

// kinds are the named links, and the two thinnest that the manual gives a number of players for.
var kinds = func() map[string]emulate.Conditions {
	kinds := maps.Clone(emulate.Named)
	kinds["256 kbit/s"] = emulate.Conditions{Rate: 32_000, Queue: 500 * ms}
	kinds["512 kbit/s"] = emulate.Conditions{Rate: 64_000, Queue: time.Second}
	return kinds
}()

// lines puts some of a match's players on named kinds of link.
type lines struct {
	rng       *rand.Rand // nil if no line of this match has a limit
	begun     bool       // the first players are in, whose joins must not fail
	narrowed  []narrowed
	downloads []p2ptest.Download
}

type narrowed struct {
	line p2ptest.Line
	c    p2p.Conditions
}

// newLines has a random source of its own, so that a seed's rules do not depend on it.
func newLines(seed uint64) lines {
	if rng := rand.New(rand.NewPCG(seed, 1)); rng.IntN(3) == 0 {
		return lines{rng: rng}
	}
	return lines{}
}

// narrow takes only the kind's bottleneck, since the match has its own delay and loss.
func (r *run) narrow(p *player) {
	l := &r.lines
	if l.rng == nil || !l.begun || l.rng.IntN(2) == 0 {
		return
	}
	kind := slices.Sorted(maps.Keys(kinds))[l.rng.IntN(len(kinds))]
	c := p2p.Conditions(kinds[kind].Bottleneck())
	c = widen(c, r.need())
	r.say("player %d is on %s, at %d bytes a second", p.name, kind, c.Rate)
	for _, line := range []p2ptest.Line{p.simulated().Uplink(), p.simulated().Downlink()} {
		line.Set(c)
		l.narrowed = append(l.narrowed, narrowed{line, c})
		if l.rng.IntN(8) == 0 {
			r.say("player %d shares a line with a download", p.name)
			l.downloads = append(l.downloads, line.Download())
		}
	}
}

// widen gives a line at least a rate. One that swings has it through the upper half of each dip too.
func widen(c p2p.Conditions, need int) p2p.Conditions {
	c.Rate = max(c.Rate, int(float64(need)/(1-c.Swing/2)))
	return c
}

// need is the least rate at which the manual says that a room of the present size can be played.
func (r *run) need() int {
	members := len(r.living())
	room := packetRoom
	if members > meshLimit {
		room = servedRoom * members
	}
	if r.link.Loss+r.link.BurstLoss > 0.1 {
		room *= 2 // each tick then has a second packet
	}
	if r.entities {
		room += entityRoom * members
	}
	rate := room * r.players[0].Rules().TickRate
	if r.commands {
		rate += commandRate
	}
	return rate * (members - 1)
}

// throttle leaves a player's uplink half of what a mesh needs, for long enough that topology Auto acts on it.
func (r *run) throttle(p *player) {
	const halfAPacket = 35
	rules := p.Rules()
	uplink := p.simulated().Uplink()
	uplink.Set(p2p.Conditions{Rate: halfAPacket * rules.TickRate * max(rules.Players-1, 2), Queue: pick(r, 50*ms, 500*ms)})
	r.later(5*time.Second+r.length(), func() { uplink.Set(p2p.Conditions{}) })
}

// steady ends the outages and the downloads, which count as faults. Queues stay, and so do rates, unless the room has outgrown them.
func (l *lines) steady(need int) {
	for _, n := range l.narrowed {
		n.c.Outage = 0
		n.line.Set(widen(n.c, need))
	}
	for _, d := range l.downloads {
		d.Stop()
	}
}
