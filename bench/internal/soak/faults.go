package soak

import (
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/p2p"
)

// A fault befalls one player.
type fault struct {
	name  string
	cause func(*run, *player)
}

var faults = slices.Concat(calls, []fault{
	{"dies", (*run).kill},
	{"dies, and its last packets reach only some", (*run).fade},
	{"dies, and in a crowd some voters too", (*run).killWithVoters},
	{"quits", (*run).quit},
	{"restarts", (*run).restart},
	{"freezes", (*run).freeze},
	{"is suspended", (*run).suspend},
	{"is cut off", func(r *run, p *player) { r.cutOff([]*player{p}, true, true) }},
	{"cannot send", func(r *run, p *player) { r.cutOff([]*player{p}, true, false) }},
	{"cannot receive", func(r *run, p *player) { r.cutOff([]*player{p}, false, true) }},
	{"is cut off with some others", (*run).partition},
	{"loses some links", (*run).loseLinks},
	{"sees the guests lose their direct links", (*run).loseMesh},
	{"sees everyone lose the node", (*run).loseNode},
	{"sees the node die", func(r *run, _ *player) { r.KillNode() }},
	{"is told of another network", func(r *run, p *player) { r.fail(p, p.NetworkChanged()) }},
	{"sees its host give an order", (*run).order},

	{"invites a late player", func(r *run, p *player) { r.invite(p, r.newOptions(1)) }},
	{"invites a headless member", func(r *run, p *player) { r.invite(p, r.newOptions(p2p.None)) }},
	{"invites a spectator", (*run).spectate},
	{"invites a spectator, and whoever sends it a state dies", func(r *run, p *player) {
		r.ambush = true
		r.spectate(p)
	}},
	{"freezes, and whoever sends it a state dies", func(r *run, p *player) {
		r.ambush, r.flawed = true, true
		p.game.Corrupt(1) // as it wakes; a sound player would return from its own frames
		r.freeze(p)
	}},
	{"goes out of sync", func(r *run, p *player) {
		r.flawed = true
		p.game.Corrupt(pick[uint8](r, 1, 1, 2))
	}},
	{"changes its input delay", func(r *run, p *player) { r.fail(p, p.SetInputDelay(pick(r, p2p.None, 0, 1, 4, 12))) }},
})

// simulatedFaults adds those that need a router, a line or a simulated stream.
var simulatedFaults = slices.Concat(faults, []fault{
	{"has too thin an uplink for a while", (*run).throttle},
	{"has its streams reset", func(_ *run, p *player) { p.simulated().ResetStreams() }},
	{"moves to another address", func(_ *run, p *player) { p.simulated().Renumber() }},
	{"sees its router restart", func(_ *run, p *player) { p.simulated().Rebind() }},
	{"loses UDP", func(r *run, p *player) {
		p.simulated().BlockUDP(true)
		r.later(r.length(), func() { p.simulated().BlockUDP(false) })
	}},
})

// scheduleFaults often lets one fault follow hard on another, so that it lands in the
// seal, the election or the switch that the first has caused.
func (r *run) scheduleFaults() {
	at := r.upTo(3 * time.Second)
	for range 3 + r.rng.IntN(6) {
		r.later(at, r.strike)
		at += pick(r, r.upTo(100*ms), 400*ms+r.upTo(600*ms), r.upTo(2*time.Second), r.upTo(6*time.Second))
	}
}

func (r *run) later(d time.Duration, f func()) {
	r.pending++
	r.After(d, func() {
		r.pending--
		f()
	})
}

func (r *run) strike() {
	living := r.living()
	if len(living) == 0 {
		return
	}
	victim, fault := pick(r, living...), pick(r, r.faults...)
	if host := r.hostOf(victim); host != nil && r.rng.IntN(3) == 0 {
		victim = host
	}
	if r.rng.IntN(4) == 0 { // so that the fault finds a request under way
		pick(r, calls...).cause(r, pick(r, victim, pick(r, living...)))
	}
	if r.entities && r.rng.IntN(2) == 0 {
		r.setTrap(victim)
		return
	}
	r.say("FAULT: player %d %s", victim.name, fault.name)
	fault.cause(r, victim)
}

func (r *run) hostOf(p *player) *player {
	for _, q := range r.living() {
		if q.Epoch() == p.Epoch() && q.Peer() == q.Stats().Host {
			return q
		}
	}
	return nil
}

// length is often near one of the timeouts.
func (r *run) length() time.Duration {
	d := pick(r, r.upTo(1200*ms), r.upTo(3*time.Second), r.upTo(7*time.Second), 4500*ms+r.upTo(time.Second))
	r.say("for %v", d.Round(ms))
	return d
}

func (r *run) kill(p *player) {
	p.gone, p.killed = true, true
	p.Kill()
}

func (r *run) fade(p *player) {
	for _, q := range append(r.living(), nil) {
		if q != p && (q == nil || r.rng.IntN(2) == 0) {
			r.cut(p, q, time.Second)
		}
	}
	r.later(20*ms+r.upTo(100*ms), func() { r.kill(p) })
}

func (r *run) restart(p *player) {
	code := p.Code()
	r.kill(p)
	r.later(r.length(), func() { r.joinSoon(p.options, code) })
}

// suspend stops a player as a phone would. If it has to rejoin, it is then a new player with the old one's key.
func (r *run) suspend(p *player) {
	r.fail(p, p.Suspend())
	p.Freeze(time.Hour)
	r.later(r.length(), func() {
		r.chores = append(r.chores, func() {
			if p.gone {
				return
			}
			p.gone, p.killed = true, true // while it may be closed
			woken, err := r.Wake(p.peer)
			switch {
			case err != nil: // as fair as in a join
				r.say("player %d cannot wake: %v", p.name, err)
				p.Kill()
			case woken.Room == p.Room:
				p.gone, p.killed = false, false
				p.Freeze(0)
			default:
				options := p.options
				if options.Record != "" {
					options.Record = fmt.Sprint("replay-", p.rejoins+2)
				}
				r.play(woken, options)
				r.players[len(r.players)-1].rejoins = p.rejoins + 1
			}
		})
	})
}

func (r *run) joinSoon(options p2p.Options, code string) {
	r.chores = append(r.chores, func() {
		// It may fairly fail: the room may be full, out of reach, or gone.
		if err := r.join(options, code); err != nil {
			r.say("a join failed: %v", err)
		}
	})
}

func (r *run) invite(p *player, options p2p.Options) { r.joinSoon(options, p.Code()) }

func (r *run) spectate(p *player) { r.invite(p, r.newSpectator()) }

func (r *run) newSpectator() p2p.Options {
	options := r.newOptions(0)
	options.Spectate, options.SpectateDelay = true, pick(r, 0, 0, 2*time.Second)
	return options
}

func (r *run) freeze(p *player) {
	d := r.length()
	p.Freeze(d)
	r.later(d, func() {})
}

// cut takes one direction of a link down for a while. A nil player is the node.
func (r *run) cut(from, to *player, d time.Duration) {
	link := [2]*player{from, to}
	shape := func(change int) {
		r.cuts[link] += change
		r.Cut(from.end(), to.end(), r.cuts[link] > 0)
	}
	shape(+1)
	r.later(d, func() { shape(-1) })
}

func (r *run) cutOff(side []*player, out, in bool) {
	d := r.length()
	for _, q := range append(r.living(), nil) {
		for _, p := range side {
			if out && !slices.Contains(side, q) {
				r.cut(p, q, d)
			}
			if in && !slices.Contains(side, q) {
				r.cut(q, p, d)
			}
		}
	}
}

func (r *run) partition(p *player) {
	r.cutOff(slices.DeleteFunc(r.living(), func(q *player) bool { return q != p && r.rng.IntN(2) == 0 }), true, true)
}

func (r *run) loseLinks(p *player) {
	d := r.length()
	for _, q := range append(r.living(), nil) {
		for _, link := range [][2]*player{{p, q}, {q, p}} {
			if q != p && r.rng.IntN(2) == 0 {
				r.cut(link[0], link[1], d)
			}
		}
	}
}

func (r *run) loseMesh(p *player) {
	host, d := r.hostOf(p), time.Second+r.length()
	guests := slices.DeleteFunc(r.living(), func(q *player) bool { return q == host })
	for _, from := range guests {
		for _, to := range guests {
			if from != to {
				r.cut(from, to, d)
			}
		}
	}
}

func (r *run) loseNode(*player) {
	d := r.length()
	for _, p := range r.living() {
		r.cut(p, nil, d)
		r.cut(nil, p, d)
	}
}
