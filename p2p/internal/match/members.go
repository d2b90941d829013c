package match

import (
	"slices"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
)

// hushAfter lets a new link find its direct path before it may fall quiet.
const hushAfter = 3 * time.Second

// other is another member of the room.
type other struct {
	roster.Member
	dialer
	connected      bool
	keysDue        time.Duration // on the present connection
	met            time.Duration
	quiet, viaHost bool
	lossy, repeat  bool // it loses many of our packets; it is owed this tick's second
	inWorld        bool
	foreign        bool        // both halves of a split admitted it, and it has the other's space
	unplaced       bool        // it has yet to name its space, so we cannot tell whether it is foreign
	mailed         int         // bytes waiting
	route          path.Route  // as the game was last told
	why            path.Reason // likewise

	liveness
	conduct
	gone      *roster.Why // it has said goodbye, or we have removed it
	restarted bool        // its identity has come back as another process

	// These matter on the host.
	links     links
	wishes    wishes
	grants    grants
	absentAt  time.Duration
	welcome   bool // it is owed one
	welcomed  time.Duration
	confirmed bool // it has spoken in this lineage
}

// dead reports whether o will never vote again.
func (o *other) dead() bool { return o.gone != nil || o.restarted }

func (m *Match) other(id wire.ID) *other {
	for _, o := range m.others {
		if o.ID == id {
			return o
		}
	}
	return nil
}

// updateOthers brings our links into line with the roster.
func (m *Match) updateOthers() {
	m.others = slices.DeleteFunc(slices.Clone(m.others), func(o *other) bool {
		if member := m.roster.Member(o.ID); member != nil && member.Identity == o.Identity {
			return false
		}
		if why := m.roster.WhyGone(o.ID); m.hosting() && why.Reason != roster.Quit && (m.roster.Ballot != roster.Ballot{} || o.dead()) {
			m.sendLastWord(o.ID, message{Out: &why})
		}
		m.net.Streams.Hangup(o.ID)
		m.net.Router.Remove(o.ID)
		return true
	})
	for _, member := range m.roster.Members {
		switch o := m.other(member.ID); {
		case member.ID == m.net.Self:
		case o == nil:
			m.meet(member)
		default:
			if member.Incarnation != o.Incarnation {
				o.absentAt = m.now
			}
			o.Member = member
		}
	}
}

func (m *Match) meet(member roster.Member) {
	o := &other{Member: member, met: m.now, keysDue: m.now + keysWithin, absentAt: m.now, grants: noGrants, liveness: newLiveness(m.now)}
	o.wishes.Round, o.unplaced = -1, true
	m.others = append(m.others, o)
	m.hungUp(o, 0)
	c := m.caller(o.ID)
	switch {
	case o.ID == m.door.through:
		o.unplaced = false
		m.connected(o)
	case c == nil:
		if m.linked(o) {
			m.keepConnected(o)
		}
	case c.identity != o.Identity:
		m.dismiss(o.ID)
	default:
		m.forgetCaller(o.ID)
		m.connected(o)
		if c.keys != nil {
			m.acceptKeys(o.ID, c.keys, m.roster)
		}
		o.welcome, o.foreign = c.hello != nil, c.space != 0 && c.space != o.Space
		o.unplaced = c.space == 0
	}
}

// linked reports whether we and o need a link at all. Without entities, a spectator has only the host's.
func (m *Match) linked(o *other) bool {
	inCharge := func(id wire.ID) bool { return id == m.roster.Host || id == m.book.Leader() }
	return m.replicates() || !m.self.Spectator && !o.Spectator || inCharge(o.ID) || inCharge(m.net.Self)
}

// idlePair reports whether we and o are guests with nothing to say to each other, and
// no need to learn whether a mesh would work.
func (m *Match) idlePair(o *other) bool {
	r, leader := m.roster, m.book.Leader()
	forGood := r.Rules.Topology == roster.Served || m.crowded()
	mending := m.now-m.judged < transferPatience && (o.ID == r.Verdict.Donor || m.net.Self == r.Verdict.Donor) || m.mend != nil || len(m.outbound) > 0
	return r.Served() && forGood && !m.replicates() && !mending && !m.hosting() && o.ID != r.Host && leader == r.Host && !m.doubts() && m.now-o.met > hushAfter
}

func (m *Match) keepConnected(o *other) {
	if !o.dead() && o.due(m.now) {
		m.net.Streams.Dial(o.ID, o.Identity)
	}
}

// hungUp notes that we have no connection to o. Dialling is up to whichever of us came
// later. The other waits, but does dial in the end: the first may not know that the
// connection is gone.
func (m *Match) hungUp(o *other, wait time.Duration) {
	if o.Order > m.self.Order {
		wait = dialBackAfter
	}
	o.dialer, o.connected = dialer{next: m.now + wait}, false
}

func (m *Match) watchLink(o *other) {
	link := m.net.Router.Link(m.now, o.ID)
	o.lossy = link.Lossy
	quiet := !m.linked(o) || m.idlePair(o) && link.PacketsReceived > 0
	if via := m.replicates() && m.roster.Rules.Topology == roster.Served && link.PacketsReceived > 0; via != o.viaHost {
		o.viaHost = via
		m.net.Router.SetViaHost(m.now, o.ID, via)
	}
	if quiet != o.quiet {
		o.quiet = quiet
		m.net.Router.SetQuiet(m.now, o.ID, quiet)
	}
	switch {
	case o.connected && link == (path.LinkStats{}) && m.now > o.keysDue:
		m.net.Streams.Hangup(o.ID)
		m.hungUp(o, 0)
	case !quiet:
		m.keepConnected(o)
	case o.Spectator && !o.connected && !o.busy:
		o.next = m.now // a new host has no time to lose, and the spectator has not heard of it
	case m.self.Spectator: // a player that calls may be the next host
	case o.connected:
		m.net.Streams.Hangup(o.ID) // or its keep-alives would cost more than our inputs
		m.hungUp(o, 0)
	case !o.busy:
		m.hungUp(o, 0)
	}
	if !quiet && (link.Route != o.route || link.Reason != o.why) {
		o.route, o.why = link.Route, link.Reason
		m.events.add(Event{Type: PathChanged, Route: link.Route, Reason: link.Reason.String()}.about(o.Peer))
	}
}
