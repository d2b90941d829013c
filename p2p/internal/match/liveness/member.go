package liveness

import (
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/p2p/internal/match/control"
)

// HeartbeatLife is how long a heartbeat's word stands. One with news is repeated every control.Interval.
const HeartbeatLife = 6 * control.Interval

// Member is what we have heard of another member.
type Member struct {
	// Gone is set once it has said goodbye, or we have put it out. The roster follows later.
	Gone *roster.Why
	// Restarted means that its identity has come back as another process.
	Restarted bool
	// Met is when it entered our roster, and AbsentSince when its incarnation last rose.
	Met, AbsentSince time.Duration

	incarnation int
	expected    time.Duration // we have expected nothing of it before this
	packet      time.Duration // its last
	heard       time.Duration // the last that also showed that it hears us
	playing     time.Duration // the last that also showed that its game runs
	founded     time.Duration // its last welcome to a log of its own, which we have not followed

	latest, sent     control.Heartbeat
	latestAt, sentAt time.Duration // sentAt counts our inputs too
	endings          int           // heartbeats in a row that have repeated our final checksum
}

// Dead reports whether it will never vote again.
func (m *Member) Dead() bool { return m.Gone != nil || m.Restarted }

// Says returns its latest heartbeat, if that still stands.
func (m *Member) Says(now time.Duration) control.Heartbeat {
	if now-m.latestAt < HeartbeatLife {
		return m.latest
	}
	return control.Heartbeat{}
}

// HasSpoken reports whether it has sent a heartbeat under our present log.
func (m *Member) HasSpoken() bool { return m.latestAt != clock.LongAgo }

// LastPacket is when anything last came from it.
func (m *Member) LastPacket() time.Duration { return m.packet }

// Quiet is for how long nothing at all has come, though it was expected.
func (m *Member) Quiet(now time.Duration) time.Duration { return now - max(m.packet, m.expected) }

// Unheard is like Quiet, but does not count packets from a member that says it cannot hear us.
func (m *Member) Unheard(now time.Duration) time.Duration { return now - max(m.heard, m.expected) }

// HeardWithin reports whether it has shown, within a time, that it hears us.
func (m *Member) HeardWithin(now, d time.Duration) bool { return now-m.heard < d }

// Excuse forgives its silence so far.
func (m *Member) Excuse(now time.Duration) { m.expected = now }

// Playing notes that its game runs.
func (m *Member) Playing(now time.Duration) { m.playing = now }

// SentInputs notes a packet of ours that makes a heartbeat needless.
func (m *Member) SentInputs(now time.Duration) { m.sentAt = now }
