package match

import (
	"bytes"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/roster"
)

// The host turns the members' wishes into commands. Profiles and settings depend on nothing else in the
// log, so each member has one such command under way whatever the others do. The rest go one at a
// time, and only a pause can be asked for again and again, so pauses come last and take turns.

// grantEvery keeps one member's changes of mind from filling the log.
const grantEvery = 50 * time.Millisecond

// grants is the host's memory of what it has done for one member.
type grants struct {
	update  uint64 // the index of its last Update
	updated time.Duration
	held    time.Duration // when its last request for a pause, or for its end, was taken up
}

var noGrants = grants{updated: longAgo, held: longAgo}

// petitioner is a member as the host grants to it. That may be the host itself.
type petitioner struct {
	*roster.Member
	wishes *wishes
	grants *grants
}

// petitioner returns the ith of the others, and after the last of them ourselves.
func (m *Match) petitioner(i int) petitioner {
	if i == len(m.others) {
		return petitioner{&m.self, &m.wish.wishes, &m.office.grants}
	}
	o := m.others[i]
	return petitioner{&o.Member, &o.wishes, &o.grants}
}

// possible reports whether a wish can be granted, and drops all a member's wishes if not.
func (m *Match) possible(p petitioner, c roster.Command) bool {
	_, err := m.roster.Apply(c)
	if err != nil {
		m.malformed++
		*p.wishes = wishes{Update: roster.Update{Round: -1}}
	}
	return err == nil
}

// grantUpdates proposes the settings and the profiles that the roster lacks.
func (m *Match) grantUpdates() {
	if m.book.Applied(m.wish.ordered) {
		m.proposeSettings()
	}
	for i := 0; i <= len(m.others); i++ {
		p := m.petitioner(i)
		rested := p.ID == m.net.Self || m.now-p.grants.updated >= grantEvery
		if !rested || !m.book.Applied(p.grants.update) || !m.roster.Changes(p.wishes.Update) {
			continue
		}
		if c := (roster.Command{Update: new(p.wishes.Update)}); m.possible(p, c) {
			p.grants.update, _ = m.book.Propose(c) // failing that, it is tried again
			p.grants.updated = m.now
		}
	}
}

// proposeSettings puts in the log those that our game has set, and reports whether none are left.
func (m *Match) proposeSettings() bool {
	w := &m.wish
	if w.settings == nil {
		return true
	}
	unchanged := m.book.Applied(w.ordered) && bytes.Equal(*w.settings, m.roster.Settings)
	if unchanged || m.proposeOrder(roster.Command{Settings: w.settings}) == nil {
		w.settings = nil
	}
	return w.settings == nil
}

// proposeOrder proposes a command of our own game's, which we do not leave before the roster has.
func (m *Match) proposeOrder(c roster.Command) error {
	index, err := m.book.Propose(c)
	if err == nil {
		m.wish.ordered = index
	}
	return err
}

// anyUnready reports whether a player has taken its ready flag back, though the roster may not show it yet.
func (m *Match) anyUnready() bool {
	for i := 0; i <= len(m.others); i++ {
		p := m.petitioner(i)
		if p.wishes.Round == m.roster.Round && slices.ContainsFunc(p.wishes.Profiles, func(p roster.Profile) bool { return !p.Ready }) {
			return true
		}
	}
	return false
}

func (m *Match) steers(p petitioner) bool {
	return m.roster.Playing && !p.Spectator && p.wishes.Round == m.roster.Round
}

// grantFinish opens a barrier for the lowest frame at which a player wants the match to end.
func (m *Match) grantFinish() bool {
	var lowest *int
	for i := 0; i <= len(m.others); i++ {
		p := m.petitioner(i)
		if f := p.wishes.Finish; m.steers(p) && f != nil && !m.roster.Finishes(*f) && (lowest == nil || *f < *lowest) {
			lowest = f
		}
	}
	if lowest != nil {
		m.openSeal().finish = lowest
	}
	return lowest != nil
}

// grantSeat proposes one more seat for a member that wants one.
func (m *Match) grantSeat() bool {
	for i := 0; i <= len(m.others); i++ {
		p := m.petitioner(i)
		w := p.wishes
		if len(w.Add) == 0 || w.Have != p.Seats.Len() || m.roster.Free() == 0 || m.roster.Loading {
			continue
		}
		c := roster.Command{AddSeat: &roster.AddSeat{ID: p.ID, Have: w.Have, Profile: w.Add[0]}}
		if !m.possible(p, c) {
			continue
		}
		if m.session != nil {
			c.AddSeat.Frame = m.session.Reserve()
		}
		return m.propose(c)
	}
	return false
}

// grantHold takes up the request for a pause, or for its end, of whoever has waited longest for a turn.
func (m *Match) grantHold() bool {
	var next petitioner
	for i := 0; i <= len(m.others); i++ {
		p := m.petitioner(i)
		asks := m.steers(p) && p.wishes.Hold != nil && p.wishes.Holds > p.Holds
		rested := p.ID == m.net.Self || m.now-p.grants.held >= grantEvery
		if asks && rested && (next.Member == nil || p.grants.held < next.grants.held) {
			next = p
		}
	}
	if next.Member == nil {
		return false
	}
	next.grants.held = m.now
	hold := &roster.Hold{ID: next.ID, Number: next.wishes.Holds, Hold: *next.wishes.Hold}
	if hold.Hold && m.roster.Pause == 0 {
		m.openSeal().hold = hold
		return true
	}
	return m.propose(roster.Command{Hold: hold})
}
