package match

import (
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
)

// wishes are what a member wants of the roster. It tells whoever is the host, whole, each
// time that they change, and the roster shows which have been granted. So none is lost
// with a host, and none is granted twice.
type wishes struct {
	roster.Update
	// Add are further local players, beyond the Have seats that it holds.
	Add  []roster.Profile `json:",omitempty"`
	Have int
	// Hold asks for a pause, or for its end, and is the request of this number. Finish asks for
	// the end, at a frame.
	Hold   *bool `json:",omitempty"`
	Holds  int
	Finish *int `json:",omitempty"`
}

// wish is our own side of that.
type wish struct {
	wishes
	told     bool
	since    time.Duration // when we last saw the lobby, or came
	settings *[]byte       // the host's, until they are in the log
	ordered  uint64        // the index there of the last request that we made as the host
}

// reviewWish drops what the roster has granted, or never will.
func (m *Match) reviewWish(old *roster.Roster, was roster.Member) {
	w, r := &m.wish, m.roster
	if old == nil {
		w.Profiles = slices.Clone(m.player.Players) // a match that has ended since our Join has cleared the roster's flags
		w.ID, w.Reports, w.since = m.self.ID, m.player.Reports, m.now
	}
	if old == nil || w.Round != r.Round {
		w.Round, w.Loaded, w.Hold, w.Finish, w.told = r.Round, false, nil, nil, false
		for i := range w.Profiles {
			w.Profiles[i].Ready = w.Profiles[i].Ready && old == nil
		}
	}
	if old != nil && m.self.Seats != was.Seats {
		for i, seat := range slices.Collect(m.self.Seats.All()) {
			if !was.Seats.Has(seat) {
				w.Profiles = slices.Insert(w.Profiles, i, r.Profiles[seat])
				w.Add, w.told = w.Add[min(1, len(w.Add)):], false
			}
		}
	}
	if w.Have = m.self.Seats.Len(); r.Free() == 0 && len(w.Add) > 0 {
		w.Add, w.told = nil, false
		m.events.add(Event{Type: SeatRefused}.about(m.self.Peer))
	}
	if !m.hosting() || r.Loading || r.Playing {
		w.settings = nil
	}
	if old != nil && m.hosting() && (m.self.Holds != was.Holds || w.Finish != nil && r.End != old.End) {
		w.ordered = max(w.ordered, m.book.Index())
	}
}

// Settled reports whether the room has all that our game has asked of it, and that would outlast us.
func (m *Match) Settled() bool {
	w, r := &m.wish, m.roster
	steers := r.Playing && w.Round == r.Round
	return m.ended != nil || w.settings == nil && m.book.Outlives(w.ordered) &&
		(!steers || w.Finish == nil || r.Finishes(*w.Finish)) && (!steers || w.Hold == nil || w.Holds <= m.self.Holds) &&
		(!m.hosting() || len(m.removals) == 0)
}

func (m *Match) tellWish() {
	if host := m.other(m.roster.Host); host != nil && host.connected && !m.wish.told {
		m.wish.told = true
		m.post(host.ID, message{Wish: new(m.wish.wishes)})
	}
}

// want changes our wishes, unless change refuses.
func (m *Match) want(now time.Duration, change func(*wish) error) error {
	m.now = now
	if m.ended != nil {
		return fmt.Errorf("%w: this peer is out of the room", rollback.ErrUsage)
	}
	if err := change(&m.wish); err != nil {
		return err
	}
	m.wish.told = false
	m.tellWish()
	m.govern()
	return nil
}

// SetProfile changes what one of our players says of itself.
func (m *Match) SetProfile(now time.Duration, seat int, p roster.Profile) error {
	return m.want(now, func(w *wish) error {
		i := slices.Index(slices.Collect(m.self.Seats.All()), seat)
		if i < 0 {
			return fmt.Errorf("%w seat %d: this peer has %v", rollback.ErrInvalid, seat, m.shown.seats)
		}
		w.Profiles[i] = p
		return nil
	})
}

// SetReady sets the flag of all our players.
func (m *Match) SetReady(now time.Duration, ready bool) error {
	return m.want(now, func(w *wish) error {
		for i := range w.Profiles {
			w.Profiles[i].Ready = ready
		}
		return nil
	})
}

// AddPlayer asks for one more seat.
func (m *Match) AddPlayer(now time.Duration, p roster.Profile) error {
	return m.want(now, func(w *wish) error {
		switch {
		case m.self.Spectator:
			return fmt.Errorf("%w: a spectator cannot take a seat; leave, and join as a player", rollback.ErrUsage)
		case len(w.Add) >= m.roster.Free().Len():
			return fmt.Errorf("%w: all %d seats are taken", ErrRoomFull, m.roster.Rules.Players)
		}
		w.Add = append(w.Add, p)
		return nil
	})
}

// SetSettings changes the host's settings for the next match.
func (m *Match) SetSettings(now time.Duration, settings []byte) error {
	return m.want(now, func(w *wish) error {
		switch {
		case !m.hosting():
			return ErrNotHost
		case !m.book.Leads() || !m.leading():
			return errRolePassing
		case m.roster.Loading || m.roster.Playing || m.office.life.starting:
			return fmt.Errorf("%w: the settings can change only in the lobby", rollback.ErrUsage)
		}
		w.settings = &settings
		return nil
	})
}

// Loaded says that the game is ready for frame 0.
func (m *Match) Loaded(now time.Duration) error {
	if m.delayed != nil {
		return m.delayed.loaded(now)
	}
	return m.loaded(now)
}

func (m *Match) loaded(now time.Duration) error {
	return m.want(now, func(w *wish) error {
		if !m.shown.loading {
			return errNothingToLoad
		}
		// The game may still be speaking of a round that is over.
		if !m.shown.over && !w.Loaded {
			w.Loaded, m.vitals.advanced, m.vitals.activeSince = true, now, now
		}
		return nil
	})
}

var errNothingToLoad = fmt.Errorf("%w: there is nothing to load; wait for the loading event", rollback.ErrUsage)

// Hold asks for a pause, or for its end.
func (m *Match) Hold(now time.Duration, hold bool) error {
	return m.steer(now, func(w *wish) { w.Hold, w.Holds = &hold, w.Holds+1 })
}

// Finish asks for the match to end once a frame is confirmed everywhere.
func (m *Match) Finish(now time.Duration, frame int) error {
	if frame < 0 || frame >= maxFinish {
		return fmt.Errorf("%w frame %d", rollback.ErrInvalid, frame)
	}
	return m.steer(now, func(w *wish) {
		if w.Finish == nil || frame < *w.Finish {
			w.Finish = &frame
		}
	})
}

func (m *Match) steer(now time.Duration, change func(*wish)) error {
	return m.want(now, func(w *wish) error {
		switch {
		case m.self.Spectator:
			return fmt.Errorf("%w: a spectator cannot pause or finish the match", rollback.ErrUsage)
		case m.shown.over: // it has just ended, and the game will hear so
		case !m.roster.Playing:
			return fmt.Errorf("%w: no match is running", rollback.ErrUsage)
		default:
			change(w)
		}
		return nil
	})
}

func (m *Match) delayBounds() (least, most int) {
	rules := m.roster.Rules
	delay := rules.InputDelay
	if m.delay != nil {
		delay = *m.delay
	}
	if delay == roster.AutoDelay {
		return rules.MinDelay, rules.MaxDelay
	}
	return delay, delay
}

// SetDelay sets our input delay, or with roster.AutoDelay lets the session choose.
func (m *Match) SetDelay(frames int) error {
	if frames < roster.AutoDelay || frames > rollback.MaxInputDelay {
		return fmt.Errorf("%w input delay %d: choose from 0 to %d", rollback.ErrInvalid, frames, rollback.MaxInputDelay)
	}
	if m.delay = &frames; m.session != nil {
		return m.session.SetAutoInputDelay(m.delayBounds())
	}
	return nil
}
