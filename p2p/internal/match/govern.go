package match

import (
	"crypto/ed25519"
	"fmt"
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/lockstep"
)

// maxAwait is how long the match waits for a living member to load a state.
const maxAwait = 2 * time.Minute

// office is what a leader has in hand, for one term.
type office struct {
	term    uint64
	founder bool
	pending uint64 // the index of the command that must be applied before the next
	attempt int
	seal    *sealing
	rekey   bool
	topology
}

// govern does a leader's work, one command at a time. It is harmless on the others.
func (m *Match) govern() {
	if m.roster == nil || m.ended != nil {
		return
	}
	if term := m.book.Term(); term != m.office.term {
		m.office = office{term: term, founder: m.office.founder}
	}
	for more := true; more; {
		more = m.book.Leads() && m.leading() && m.ended == nil && m.act()
	}
	if m.session != nil && m.hosting() {
		m.session.Hold(m.mustHold())
	}
	if m.hosting() {
		m.sendWelcomes()
	}
}

// act takes the most pressing step, and reports whether there may be another.
func (m *Match) act() bool {
	o := &m.office
	if !m.book.Applied(o.pending) {
		return false
	}
	if o.pending != 0 && m.session != nil {
		m.session.Release()
	}
	o.pending = 0
	switch {
	case !m.fit():
		o.seal = nil
		return !m.handOver() && m.admit()
	case o.seal != nil:
		return m.collect()
	case m.roster.Ballot.Before(m.promise) || m.roster.Ballot.Term != o.term:
		m.openSeal()
		return true
	case !m.active():
		return m.admit()
	}
	return m.dropSilent() || m.admit() || m.start() || m.seatReady() || m.chooseTopology() || m.rank() || m.replaceKey()
}

func (m *Match) propose(c authority.Command) bool {
	index, err := m.book.Propose(c)
	if err != nil {
		m.log.Debug("a proposal was refused", "error", err)
		if m.session != nil {
			m.session.Release()
		}
		return false
	}
	m.office.pending = index
	return true
}

// mustHold reports whether the host has to stop the match.
func (m *Match) mustHold() bool {
	if !m.book.Leads() || !m.leading() || m.roster.Ballot.Term != m.office.term {
		return true
	}
	wait := m.roster.Rules.Wait
	for _, o := range m.others {
		switch {
		case o.Present && wait && m.silence(o) >= m.electAfter():
			return true
		case o.Awaited && m.now-o.absentAt < maxAwait && (wait || o.restarted || m.now-max(o.heard, o.since) < 3*m.electAfter()):
			return true
		}
	}
	return false
}

// verdict returns the members that the match has to go on without.
func (m *Match) verdict() (d authority.Drop) {
	for _, o := range m.others {
		switch silence := m.silence(o); {
		case o.gone != nil:
			d.Left = append(d.Left, authority.Leaver{ID: o.ID, Why: *o.gone})
		case silence >= m.timeout():
			d.Left = append(d.Left, authority.Leaver{ID: o.ID, Why: authority.Why{Reason: authority.TimedOut}})
		case o.Present && m.roster.Playing && (o.restarted || silence >= m.patience() || m.session.Peer(int(o.ID)).Lost):
			d.Absent = append(d.Absent, o.ID)
		}
	}
	return d
}

func (m *Match) dropSilent() bool {
	d := m.verdict()
	if d.Absent == nil && d.Left == nil {
		return false
	}
	if !m.roster.Playing {
		return m.propose(authority.Command{Drop: new(d)})
	}
	for _, o := range m.others {
		if o.Present && names(d, o.ID) && !m.servesAll() {
			m.openSeal()
			return true
		}
	}
	d.Frame = m.session.Reserve()
	return m.propose(authority.Command{Drop: new(d)})
}

// servesAll reports whether the host rules on every frame that it has yet to settle.
func (m *Match) servesAll() bool {
	eras := m.roster.Eras
	for i, era := range eras {
		if !era.Served && (i == len(eras)-1 || eras[i+1].From > m.session.Settled()) {
			return false
		}
	}
	return true
}

func (m *Match) start() bool {
	return !m.roster.Playing && m.roster.Free() == 0 && m.propose(authority.Command{Start: &authority.Topology{Served: m.mustServe()}})
}

// seatReady makes a member present that has caught up.
func (m *Match) seatReady() bool {
	for _, o := range m.others {
		if p := m.says(o); p.Ready && !p.Deaf && !o.Present && !o.dead() && p.Stint == o.Stint && p.Sealed == m.roster.Sealed && m.session != nil {
			return m.propose(authority.Command{Seat: &authority.Seat{ID: o.ID, Stint: o.Stint, Frame: m.session.Reserve()}})
		}
	}
	return false
}

func (m *Match) replaceKey() bool {
	if !m.office.rekey && !m.listing.lost(m.now) {
		return false
	}
	m.office.rekey = false
	key := make([]byte, ed25519.SeedSize)
	m.random(key)
	return m.propose(authority.Command{Rekey: key})
}

// handOver passes the lead to the best-connected member that can take it.
func (m *Match) handOver() bool {
	for _, id := range m.roster.AppendSuccession(nil) {
		if m.mayHost(id) {
			m.book.HandOver(id)
			return true
		}
	}
	// An unfit leader that never became the host gives the lead back.
	if m.mayHost(m.roster.Host) {
		m.book.HandOver(m.roster.Host)
		return true
	}
	return false
}

func (m *Match) mayHost(id wire.ID) bool {
	o := m.other(id)
	if o == nil || !o.Present || !m.book.Votes(id) || !m.reachable(id) {
		return false
	}
	return !m.roster.Playing || m.says(o).Active || m.now-o.playing < m.electAfter()/2
}

// order checks that we may give a host's order about a peer, unless that is -1.
func (m *Match) order(now time.Duration, peer int) (*other, error) {
	m.now = now
	if m.ended != nil || !m.hosting() || m.net.Router == nil {
		return nil, fmt.Errorf("%w, and this peer does not host others", ErrNotHost)
	}
	if peer == -1 {
		return nil, nil
	}
	if member := m.roster.ByPeer(peer); member != nil && member.ID != m.net.Self {
		return m.other(member.ID), nil
	}
	return nil, fmt.Errorf("%w peer %d: name another member of the room", lockstep.ErrInvalid, peer)
}

// HandOver makes a peer the host, or with -1 the best-connected.
func (m *Match) HandOver(now time.Duration, peer int) error {
	switch o, err := m.order(now, peer); {
	case err != nil:
		return err
	case o == nil && m.handOver():
	case o != nil && m.mayHost(o.ID):
		m.book.HandOver(o.ID)
	default:
		return fmt.Errorf("%w: no such peer is present and in reach just now; try again in a moment", lockstep.ErrUsage)
	}
	m.govern()
	return nil
}

// Remove takes a peer out of the room, and keeps its identity out.
func (m *Match) Remove(now time.Duration, peer int, text string) error {
	o, err := m.order(now, peer)
	if err == nil && o == nil {
		err = fmt.Errorf("%w peer %d: name another member of the room", lockstep.ErrInvalid, peer)
	}
	if err != nil {
		return err
	}
	o.gone = &authority.Why{Reason: authority.Removed, Text: text}
	m.govern()
	return nil
}

// NewCode gives the room a new key.
func (m *Match) NewCode(now time.Duration) error {
	if _, err := m.order(now, -1); err != nil {
		return err
	}
	m.office.rekey = true
	m.govern()
	return nil
}
