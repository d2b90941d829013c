package uplink

import (
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
)

const (
	// TrialTime lets congestion windows grow for rampTime, and then measures.
	TrialTime, rampTime = 2500 * time.Millisecond, 1500 * time.Millisecond
	// TrialEvery bounds what a host can make us send.
	TrialEvery = 10 * time.Second
	// padEvery is as often as path.Bulk expects to be asked.
	padEvery = 2 * time.Millisecond
	// maxTargets are enough that their downlinks together are seldom the bottleneck.
	maxTargets = 6
)

// padding is a payload on path.Bulk. Its first byte tells it from those of a state.
var padding = [1000]byte{2}

// IsPadding reports whether a payload on path.Bulk is to be dropped.
func IsPadding(payload []byte) bool { return len(payload) > 0 && payload[0] == padding[0] }

// trial sends padding to other players. Like a state, that gives way to all else and keeps the queue short.
type trial struct {
	began, next time.Duration // next is clock.Never between trials
	rate        float64       // the most bytes a second
	credit      float64
	targets     []wire.ID
	turn        int

	measured  time.Duration // from when, or 0 during the ramp
	delivered uint64        // on all links, by then
}

// Try asks for a trial of up to so many bytes a second. It begins once the line is clear, and has rested from the last.
func (m *Meter) Try(rate int) {
	if m.trial.next == clock.Never && !m.room.Self.Spectator {
		m.wanted = min(rate, control.MaxRate)
	}
}

// beginTrial uses only direct paths, since a relay's bytes cost its operator.
func (m *Meter) beginTrial(now time.Duration) {
	m.trial = trial{began: now, next: now, rate: float64(m.wanted)}
	m.wanted = 0
	for other := range m.room.Others() {
		if other.Present && len(m.trial.targets) < maxTargets && m.paths.Link(now, other.ID).Route == path.Direct {
			m.trial.targets = append(m.trial.targets, other.ID)
		}
	}
}

// Deadline is when Pad is next due.
func (m *Meter) Deadline() time.Duration { return m.trial.next }

// Pad moves a trial along.
func (m *Meter) Pad(now time.Duration) {
	t := &m.trial
	if t.measured == 0 && now-t.began >= rampTime {
		t.measured = now
		_, t.delivered = m.totals(now)
	}
	if now-t.began >= TrialTime {
		m.finishTrial(now)
		return
	}
	earned := t.rate * (now - t.next + padEvery).Seconds()
	t.credit = min(t.credit+earned, 4*earned+float64(len(padding)))
	t.next = now + padEvery
	for range t.targets {
		t.turn++
		to := t.targets[t.turn%len(t.targets)]
		for room := m.paths.Room(now, to, path.Bulk); room > 0 && t.credit > 0; room -= len(padding) {
			m.paths.SendPaced(now, to, path.Bulk, padding[:])
			t.credit -= float64(len(padding))
		}
	}
	t.turn++
}

func (m *Meter) finishTrial(now time.Duration) {
	t := &m.trial
	_, delivered := m.totals(now)
	t.next = clock.Never
	if delivered < t.delivered || now == t.measured { // a member has left, or we were held up
		return
	}
	m.Carried = int(min(float64(delivered-t.delivered)/(now-t.measured).Seconds(), control.MaxRate))
	if m.Carried >= Better(m.Limit) {
		m.Limit, m.relief = 0, relief{}
		m.Restart()
	}
}
