package replica

import (
	"math"
	"slices"
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/conduit"
	"github.com/tandem/tandem/internal/tokenwire"
)

const (
	// maxCounter is the most that the bit coder takes.
	maxCounter = 1<<30 - 1
	longAgo    = math.MinInt32
)

// peers is who this world exchanges with, and how each stands in the room.
type peers struct {
	clock *ticker
	self  Peer
	host  int // -1 for none
	links []*link
	// crowd is the link to the subscribers of our broadcast, once there has been one. receivers is that and the links.
	crowd     *link
	receivers []*link
	// The last host is still believed for a moment, for what it had sent.
	former      int
	formerUntil time.Duration
	leaving     bool // the game is done with this world
	trailing    bool // this world is a delayed spectator's, and sends nothing
	blamed      func(peer Peer, what string)

	// members is kept up to date by the broker. Without one it is empty, and every link takes part.
	members  authority.Membership
	brokered bool
}

// link is our state for one other peer. Every part may read its first fields, and each later one belongs to one part.
type link struct {
	Peer
	*conduit.Conduit
	tick, interval int           // its newest tick, and the ticks between its sends
	heard          time.Duration // when that tick came
	leaving        bool
	delivery       Delivery
	broadcast      bool // it is the crowd, or the inlet of a subscription
	// servedTick is the newest of its ticks that the host has passed on, which counts as recent until servedUntil.
	servedTick  int
	servedUntil time.Duration

	structureLane
	viewer       viewer
	toldInterest toldInterest
	client       client
	subscriber   subscriber
	subscription subscription
	out          outbound
	in           inbound
	timeline     timeline
	notes        notes
	mail         *mailbox
	exchange
}

func (ps *peers) add(p Peer, budget int) *link {
	l := ps.addReceiver(p, budget)
	ps.links = append(ps.links, l)
	return l
}

func (ps *peers) addCrowd(budget int) *link {
	ps.crowd = ps.addReceiver(Peer{Number: crowdNumber}, budget)
	ps.crowd.broadcast = true
	return ps.crowd
}

func (ps *peers) addReceiver(p Peer, budget int) *link {
	l := &link{Peer: p, interval: 1}
	l.pursuit = clock.NewPursuit(ps.clock.period)
	l.mail = newMailbox(p.Number, l)
	l.Conduit = conduit.New(conduit.Config{Budget: budget, Outcome: l.out.outcome})
	ps.receivers = append(ps.receivers, l)
	return l
}

func (ps *peers) remove(l *link) {
	ps.links = slices.DeleteFunc(ps.links, func(other *link) bool { return other == l })
	ps.receivers = slices.DeleteFunc(ps.receivers, func(other *link) bool { return other == l })
}

// inlets yields all the ways by which streams come.
func (ps *peers) inlets(yield func(*link) bool) {
	for _, l := range ps.links {
		if !yield(l) || l.subscription.inlet != nil && !yield(l.subscription.inlet) {
			return
		}
	}
}

func (ps *peers) setHost(peer int) {
	ps.host, ps.former, ps.formerUntil = peer, ps.host, ps.clock.now+adriftFor
}

func (ps *peers) hosting() bool { return ps.host == ps.self.Number }

func (ps *peers) hostsLately(peer int) bool {
	return peer == ps.host || peer == ps.former && ps.clock.now < ps.formerUntil
}

func (ps *peers) setMembers(m authority.Membership) { ps.members, ps.brokered = m, true }
func (ps *peers) setLeaving()                       { ps.leaving = true }
func (ps *peers) setTrailing()                      { ps.trailing = true }

func (ps *peers) link(number int) *link {
	for _, l := range ps.links {
		if l.Number == number {
			return l
		}
	}
	return nil
}

func (ps *peers) void(h authority.Holder, terms authority.PackedTerms) bool {
	return terms != 0 && ps.members.Void(h, terms)
}

// isPresent reports whether a peer is present in the match just now.
func (ps *peers) isPresent(peer int) bool {
	return (peer == ps.self.Number || ps.link(peer) != nil) && (!ps.brokered || ps.members.Member(peer).Present)
}

// playerStays reports whether another player, present or not, has neither quit nor begun to leave. A spectator may have
// no link to it until it hosts.
func (ps *peers) playerStays(quit []int) bool {
	linked := func(l *link) bool { return !l.leaving && l.delivery != Broadcast && !slices.Contains(quit, l.Number) }
	unlinked := func(m authority.Member) bool {
		return !m.Watching && m.Peer != ps.self.Number && ps.link(m.Peer) == nil && !slices.Contains(quit, m.Peer)
	}
	return slices.ContainsFunc(ps.links, linked) || slices.ContainsFunc(ps.members.Members, unlinked)
}

// hasFinished reports whether we have seen so many matches finish. If the room has split, a match may have finished
// for the other half and go on for ours.
func (ps *peers) hasFinished(matches int) bool { return !ps.brokered || ps.members.Matches >= matches }

// A peer is blamed only for what no World sends, whatever it has been told. So not for a value, a name
// or a token that fails to parse, which it may have inherited; nor for a kind of operation or note that
// a later release may have added. Those are only counted.

func (ps *peers) blame(l *link, what string) {
	if ps.blamed != nil {
		ps.blamed(l.Peer, what)
	}
}

// plausibleTick blames a peer whose tick no room could have reached, unless our own is near MaxTick. A host can bring
// a guest to MaxTick, from where that counts on, so the limit lies weeks beyond it.
func (ps *peers) plausibleTick(l *link, tick int) bool {
	if tick > tokenwire.MaxTick/2*3 && ps.clock.tick < tokenwire.MaxTick/4*3 {
		ps.blame(l, "a tick that no room reaches")
		return false
	}
	return true
}
