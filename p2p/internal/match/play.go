package match

import (
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
)

// Tick is the outcome of one Advance. Its slices are valid until the next.
type Tick struct {
	rollback.Tick
	// Stable is the first frame that a later seal might still undo, at most Confirmed.
	Stable int
	// Stopped and CatchingUp are rollback.Helm.Standing.
	Stopped, CatchingUp bool
	// Paused is Stopped, unless the match is about to finish.
	Paused, Ended bool
	// MostStates is how many saved states the game may need at once.
	MostStates int
	Events     []Event
	Report     *Report
}

// shown is the room as the game has been told of it, which may be a round behind.
type shown struct {
	over    bool // its round is, and the game has yet to hear
	epoch   uint64
	loading bool
	seats   []int
	tick    Tick
	session *session // that made the tick
	// A spectator plays a finished match on to stop. finish is -1 if there was none.
	behind       *session
	stop, finish int
	saved, final state    // the last that the game has saved, and the players' last
	given        [][]byte // by the game, in the order of seats
	inputs       [][]byte
	report       *Report
}

// closeRound lets go of the session of a round that is over.
func (m *Match) closeRound(old *roster.Roster) {
	if s := &m.shown; !s.over {
		s.over = true
		if s.finish = -1; old.Playing {
			s.stop, s.finish = old.End, old.Finish
		}
		s.final = state{}
		if sum := m.roster.Final; sum != nil && m.self.Spectator && m.roster.Round == old.Round+1 {
			s.final = state{true, old.End, *sum}
		}
		if m.self.Spectator && !old.Rules.Free && m.session != nil && m.session.Loaded() && m.session.Settled() >= old.End {
			s.behind = m.session
		}
	}
	m.session, m.running, m.mend, m.outbound = nil, false, nil, nil
	m.inbound = inbound{number: m.inbound.number}
	m.office.poll, m.office.life = nil, life{}
	for _, o := range m.others {
		if o.Present {
			o.since = m.now
		}
	}
}

// Advance is the game's call, once a tick.
func (m *Match) Advance(now time.Duration, inputs [][]byte) (Tick, error) {
	m.now = now
	if err := rollback.CheckInputs(inputs, m.inputCount(inputs)); err != nil {
		return Tick{}, err
	}
	if owed := m.Owed(); len(owed) > 0 {
		return Tick{}, fmt.Errorf("%w: report the checksum of frame %d, which the last call asked to save", rollback.ErrUsage, owed[0])
	}
	if len(m.shares) > 0 {
		return Tick{}, fmt.Errorf("%w: give the state of frame %d, which the last call asked to share", rollback.ErrUsage, m.shares[0])
	}
	if m.delayed != nil {
		return m.advanceDelayed(), nil
	}
	m.shown.given = append(m.shown.given[:0], inputs...)
	return m.advance(inputs)
}

// advance runs the live match.
func (m *Match) advance(inputs [][]byte) (Tick, error) {
	now := m.now
	if !m.active() {
		m.vitals.activeSince = now
	}
	m.vitals.advanced = now
	if m.net.Router == nil {
		m.govern() // with no network there is no Tick
	}

	s := &m.shown
	tick := &s.tick
	tick.Requests, tick.InputFrame, tick.Next = nil, -1, m.period
	tick.Stable, tick.Paused, tick.Ended = 0, false, m.ended != nil
	var err error
	switch {
	case tick.Ended:
	case s.behind != nil && tick.Confirmed < s.stop:
		err = s.advance(s.behind, now, nil)
	case s.over:
		if s.saved.contradicts(s.final) {
			m.events.add(Event{Type: Desync}.about(m.self.Peer).at(s.stop))
		}
		if s.finish >= 0 {
			m.events.add(Event{Type: Finished}.about(-1).at(s.finish))
		} else {
			m.events.add(Event{Type: LobbyChanged}.about(-1))
		}
		s.over, s.loading, s.behind, s.session, s.saved = false, false, nil, nil, state{}
		*tick = Tick{Tick: rollback.Tick{InputFrame: -1, Next: m.period}}
	case m.loading():
		if !s.loading {
			s.loading = true
			m.events.add(Event{Type: Loading}.about(-1))
		}
	case m.session != nil:
		err = m.play(inputs)
		tick.Paused = tick.Stopped && (m.roster.End == 0 || tick.Frame < m.roster.End)
	}
	if err != nil {
		return Tick{}, err
	}
	if s.session != nil && s.session.Loaded() {
		tick.Stable = min(s.session.Stable(), tick.Confirmed)
	}
	tick.MostStates = m.mostStates()
	m.showSeats()
	tick.Events, tick.Report, s.report = m.events.take(), s.report, nil
	return *tick, nil
}

// mostStates allows for a full prediction window, and for what desync reports add.
func (m *Match) mostStates() int {
	most := m.roster.Rules.Window + 2
	if m.roster.Retains() {
		most += rollback.MaxRetained
	}
	return most
}

func (s *shown) advance(session *session, now time.Duration, inputs [][]byte) error {
	s.session = session
	tick, err := session.Advance(now, inputs...)
	if err == nil {
		s.tick.Tick = tick
		s.tick.Stopped, s.tick.CatchingUp = session.Standing()
	}
	return err
}

// inputCount lets a match without rollback go without inputs.
func (m *Match) inputCount(inputs [][]byte) int {
	if m.roster.Rules.Free && len(inputs) == 0 {
		return 0
	}
	return len(m.shown.seats)
}

// showSeats gives the game its new seats, after the others, as it is told of them.
func (m *Match) showSeats() {
	if s := &m.shown; len(s.seats) < m.self.Seats.Len() {
		for seat := range m.self.Seats.All() {
			if !slices.Contains(s.seats, seat) {
				s.seats = append(s.seats, seat)
			}
		}
	}
}

func (m *Match) play(inputs [][]byte) error {
	s := &m.shown
	s.inputs = s.inputs[:0]
	for seat := range m.self.Seats.All() {
		var input []byte
		if i := slices.Index(s.seats, seat); i >= 0 && i < len(inputs) {
			input = inputs[i]
		}
		s.inputs = append(s.inputs, input)
	}
	if err := s.advance(m.session, m.now, s.inputs); err != nil {
		return err
	}
	tick := &s.tick
	if tick.Started && !m.running {
		m.running, m.vitals.activeSince, m.vitals.led = true, m.now, max(m.vitals.led, m.now)
		m.events.add(Event{Type: Started}.about(-1))
	}
	if n := len(tick.Requests); n > 0 {
		if tick.Requests[0].State != nil {
			m.stateLoaded(tick.Requests[0].Frame)
		}
		if tick.Requests[n-1].Do == rollback.DoShare {
			m.shares = append(m.shares, tick.Requests[n-1].Frame)
		}
	}
	for _, d := range tick.Desyncs {
		m.differs(d)
	}
	return nil
}

// Saved is rollback.Session.Saved.
func (m *Match) Saved(frame int, checksum uint64) error {
	if m.delayed != nil {
		return m.delayed.audit.saved(frame, checksum)
	}
	if m.shown.session == nil {
		return fmt.Errorf("%w: got a checksum, and no match is running", rollback.ErrUsage)
	}
	if err := m.shown.session.Saved(frame, checksum); err != nil {
		return err
	}
	m.shown.saved = state{true, frame, rollback.Fold(checksum)}
	return nil
}

// Owed is rollback.Session.Owed.
func (m *Match) Owed() []int {
	if m.delayed != nil {
		return m.delayed.audit.owed
	}
	if m.shown.session == nil {
		return nil
	}
	return m.shown.session.Owed()
}

// Epoch names the time between two seals of one log. Members in the same epoch must
// agree on every frame that they confirm.
func (m *Match) Epoch() uint64 {
	if m.delayed != nil {
		return m.delayed.shown.epoch
	}
	return m.epoch()
}

func (m *Match) epoch() uint64 {
	if !m.shown.over {
		m.shown.epoch = uint64(m.roster.Lineage)<<32 | uint64(m.roster.Barrier)
	}
	return m.shown.epoch
}
