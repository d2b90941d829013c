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
	// roomPerMember is the least capacity, in bytes, for each tick and member: about three packets.
	roomPerMember = 250
	// roomPerOwner is added to that for each member whose entities a host may have to fan out.
	roomPerOwner = 40
	// spectators is as many as a match is likely to have.
	spectators = 5
)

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
	kinds, rules := slices.Sorted(maps.Keys(emulate.Named)), p.Rules()
	kind := kinds[l.rng.IntN(len(kinds))]
	c := p2p.Conditions(emulate.Named[kind].Bottleneck())
	members, room := rules.Players+rules.Headless+spectators, roomPerMember
	if r.entities {
		room += roomPerOwner * members
	}
	c.Rate = max(c.Rate, room*rules.TickRate*members)
	r.say("player %d is on %s, at %d bytes a second", p.name, kind, c.Rate)
	for _, line := range []p2ptest.Line{p.Uplink(), p.Downlink()} {
		line.Set(c)
		l.narrowed = append(l.narrowed, narrowed{line, c})
		if l.rng.IntN(8) == 0 {
			r.say("player %d shares a line with a download", p.name)
			l.downloads = append(l.downloads, line.Download())
		}
	}
}

// throttle leaves a player's uplink half of what a mesh needs, for long enough that topology Auto acts on it.
func (r *run) throttle(p *player) {
	const halfAPacket = 35
	rules := p.Rules()
	p.Uplink().Set(p2p.Conditions{Rate: halfAPacket * rules.TickRate * max(rules.Players-1, 2), Queue: pick(r, 50*ms, 500*ms)})
	r.later(5*time.Second+r.length(), func() { p.Uplink().Set(p2p.Conditions{}) })
}

// steady ends the outages and the downloads, which count as faults. Rates and queues stay.
func (l *lines) steady() {
	for _, n := range l.narrowed {
		n.c.Outage = 0
		n.line.Set(n.c)
	}
	for _, d := range l.downloads {
		d.Stop()
	}
}
