package match

import (
	"fmt"
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/game"
)

// These are the game's calls that change the room. Package p2p documents them.

// request changes what we ask of the roster, unless change refuses.
func (m *Match) request(now time.Duration, change func() error) error {
	m.now = now
	if m.phase == ended {
		return fmt.Errorf("%w: this peer is out of the room", rollback.ErrUsage)
	}
	if err := change(); err != nil {
		return err
	}
	m.own.Resend()
	m.own.Send()
	m.lead()
	return nil
}

// SetProfile changes what one of our players says of itself.
func (m *Match) SetProfile(now time.Duration, seat int, p roster.Profile) error {
	return m.request(now, func() error { return m.own.SetProfile(seat, p) })
}

// SetReady sets the flag of all our players.
func (m *Match) SetReady(now time.Duration, ready bool) error {
	return m.request(now, func() error {
		m.own.SetReady(ready)
		return nil
	})
}

// AddPlayer asks for one more seat.
func (m *Match) AddPlayer(now time.Duration, p roster.Profile) error {
	return m.request(now, func() error { return m.own.AddPlayer(p) })
}

// SetSettings changes the host's settings for the next match.
func (m *Match) SetSettings(now time.Duration, settings []byte) error {
	return m.request(now, func() error {
		switch {
		case !m.room.Hosting():
			return control.ErrNotHost
		case !m.leader.Leads(now):
			return control.ErrRolePassing
		case !m.room.InLobby() || m.leader.Starting():
			return fmt.Errorf("%w: the settings can change only in the lobby", rollback.ErrUsage)
		}
		m.own.SetSettings(settings)
		return nil
	})
}

// Loaded says that the game is ready for frame 0.
func (m *Match) Loaded(now time.Duration) error {
	if m.delayed != nil {
		return m.delayed.Loaded(now)
	}
	return m.loaded(now)
}

func (m *Match) loaded(now time.Duration) error {
	return m.request(now, func() error {
		if !m.view.AskedToLoad {
			return game.ErrNothingToLoad
		}
		if !m.view.Behind() && !m.own.Loaded {
			m.own.Loaded = true
			m.monitor.GameReady(now)
		}
		return nil
	})
}

// Hold asks for a pause, or for its end.
func (m *Match) Hold(now time.Duration, hold bool) error {
	return m.requestStop(now, func() { m.own.SetHold(hold) })
}

// Finish asks for the match to end once a frame is confirmed everywhere.
func (m *Match) Finish(now time.Duration, frame int) error {
	if frame < 0 || frame >= control.MaxFinish {
		return fmt.Errorf("%w frame %d", rollback.ErrInvalid, frame)
	}
	return m.requestStop(now, func() { m.own.SetFinish(frame) })
}

func (m *Match) requestStop(now time.Duration, change func()) error {
	return m.request(now, func() error {
		switch {
		case m.room.Self.Spectator:
			return fmt.Errorf("%w: a spectator cannot pause or finish the match", rollback.ErrUsage)
		case m.view.Finishing(): // the match has just ended, and the game will hear so
		case !m.room.Playing || m.view.Behind():
			return fmt.Errorf("%w: no match is running", rollback.ErrUsage)
		default:
			change()
		}
		return nil
	})
}

// SendCommand sends a command of one of our seats.
func (m *Match) SendCommand(seat int, data []byte) error {
	switch {
	case m.room.Rules.NoRollback:
		return fmt.Errorf("%w: a match without rollback has no commands; send a message through its world", rollback.ErrUsage)
	case m.view.Finishing() && !m.room.Self.Spectator:
		return nil // the game has yet to hear that its match is over, and the next must not get this
	case m.session == nil || m.phase == ended || m.view.Behind() && !m.room.Self.Spectator:
		return fmt.Errorf("%w: no match is running", rollback.ErrUsage)
	}
	return m.session.SendCommand(seat, data)
}

// PendingCommands is how many of ours some present member may still lack.
func (m *Match) PendingCommands() int {
	if m.session == nil {
		return 0
	}
	return m.session.PendingCommands()
}

// Quitters lists the peers that have said goodbye and are still in the roster, as they are until the rest can agree on a new one.
func (m *Match) Quitters() (peers []int) {
	for other := range m.room.Others() {
		if why := m.monitor.Member(other.ID).Gone; why != nil && why.Reason == roster.Quit {
			peers = append(peers, other.Peer)
		}
	}
	return peers
}

// Settled reports whether the room has all that our game has asked of it, and that would outlast us.
func (m *Match) Settled() bool {
	return m.own.Granted() && m.PendingCommands() == 0 && (!m.room.Hosting() || !m.removals.Pending())
}

// order carries out a call that only the host may make.
func (m *Match) order(now time.Duration, do func() error) error {
	m.now = now
	if m.phase == ended || !m.room.Hosting() || m.net.Router == nil {
		return fmt.Errorf("%w, and this peer does not host others", control.ErrNotHost)
	}
	return do()
}

func (m *Match) otherByPeer(peer int) (*roster.Member, error) {
	if member := m.room.ByPeer(peer); member != nil && member.ID != m.net.Self {
		return member, nil
	}
	return nil, fmt.Errorf("%w peer %d: name another member of the room", rollback.ErrInvalid, peer)
}

// HandOver makes a peer the host, or with -1 the best-connected.
func (m *Match) HandOver(now time.Duration, peer int) error {
	return m.order(now, func() error {
		switch member, err := m.otherByPeer(peer); {
		case peer != -1 && err != nil:
			return err
		case peer == -1 && m.leader.HandOver(now), peer != -1 && m.leader.HandOverTo(now, member.ID):
			m.lead()
			return nil
		}
		return fmt.Errorf("%w: no such peer is present and in reach just now; try again in a moment", rollback.ErrUsage)
	})
}

// Abdicate passes the host's role on, if we have it and another member can take it just now.
func (m *Match) Abdicate(now time.Duration) {
	m.now = now
	if m.phase != ended && m.room.Log.Leads() && m.leader.HandOver(now) {
		m.lead()
	}
}

// Remove takes a peer out of the room, and keeps its identity out.
func (m *Match) Remove(now time.Duration, peer int, text string) error {
	return m.order(now, func() error {
		member, err := m.otherByPeer(peer)
		if err == nil && !m.room.Log.Leads() {
			err = control.ErrRolePassing
		}
		if err != nil {
			return err
		}
		defer m.lead()
		return m.removals.Order(now, member, text)
	})
}

// NewCode gives the room a new key.
func (m *Match) NewCode(now time.Duration) error {
	return m.order(now, func() error {
		if !m.room.Log.Leads() {
			return control.ErrRolePassing
		}
		m.own.SetKey(m.leader.NewKey())
		m.lead()
		return nil
	})
}

// Decide gives the game's answer to a Knocked event. An empty refusal admits.
func (m *Match) Decide(now time.Duration, joiner int, refusal string) error {
	m.now = now
	defer m.lead()
	return m.gate.Decide(joiner, refusal)
}
