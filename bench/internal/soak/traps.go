package soak

import (
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

// trap is a fault that waits for a handoff to reach a phase.
type trap struct {
	phase  handoff.State
	victim string
	fault
}

// recovering is the phase in which the host asks who has an orphan.
const recovering handoff.State = "orphaned"

// harms are the faults that take a player out of a handoff.
var harms = []fault{
	{"dies", (*run).kill},
	{"dies, and its last packets reach only some", (*run).fade},
	{"quits", (*run).quit},
	{"restarts", (*run).restart},
	{"freezes", (*run).freeze},
	{"is cut off", func(r *run, p *player) { r.cutOff([]*player{p}, true, true) }},
	{"cannot send", func(r *run, p *player) { r.cutOff([]*player{p}, true, false) }},
	{"is cut off with some others", (*run).partition},
}

// twists befall the entity of a handoff, which is run.prey.
var twists = []fault{
	{"despawns it", func(r *run, p *player) { r.despawn(p, r.prey) }},
	{"sees everyone claim it", func(r *run, _ *player) {
		for _, q := range r.living() {
			_ = q.Owners().Request(r.prey) // some cannot see it
		}
	}},
	{"invites a headless member", func(r *run, p *player) { r.invite(p, r.newOptions(p2p.None)) }},
	{"invites a spectator", (*run).spectate},
}

func (r *run) setTrap(p *player) {
	t := &trap{pick(r, handoff.Requested, handoff.Transferring, handoff.Transferred, recovering), pick(r, "giver", "taker", "host"), pick(r, harms...)}
	if t.phase == recovering {
		first := pick(r, harms...)
		r.say("FAULT: player %d %s", p.name, first.name)
		first.cause(r, p)
	} else if r.rng.IntN(3) == 0 {
		t.fault = pick(r, twists...)
	}
	r.trap = t
	r.later(3*time.Second, func() {
		if r.trap == t {
			r.trap = nil
		}
	})
}

// watchOrphans springs a trap on a player that has just lost an entity's owner. It stands for the
// giver and the taker, since it may have the newest values, and may be the successor.
func (r *run) watchOrphans(p *player, known []replica.Entity) {
	for _, e := range known {
		if r.trap == nil || r.trap.phase != recovering {
			return
		}
		ownership, lost := p.ownership(e), true
		for _, m := range p.Owners().View().Members {
			lost = lost && (m.Space != ownership.Owner.Space || m.Incarnation != ownership.Owner.Incarnation)
		}
		if lost && ownership.Role == authority.Stale {
			r.spring(p, handoff.Notice{Entity: e, State: recovering, From: p.Peer(), To: p.Peer()})
		}
	}
}

func (r *run) spring(p *player, n handoff.Notice) {
	t := r.trap
	if t == nil || t.phase != n.State {
		return
	}
	peer := map[string]int{"giver": n.From, "taker": n.To, "host": p.Owners().View().Host}[t.victim]
	for _, q := range r.living() {
		if p.member(q).Space == 0 || q.Peer() != peer {
			continue
		}
		r.trap = nil
		// A recovery takes two round trips.
		r.later(pick(r, 0, r.upTo(20*ms), r.upTo(20*ms+4*r.link.Delay)), func() {
			if !q.gone && q.tick.Status != p2p.Ended {
				r.say("FAULT: %x is %s, and the %s, player %d, %s", n.Entity, n.State, t.victim, q.name, t.name)
				r.prey = n.Entity
				t.cause(r, q)
			}
		})
		return
	}
}
