// Package uplink finds out what our own line can carry, so that the host can choose a topology and a successor by that.
//
// A line's capacity shows only when it is full. The [Meter] notices that, and notes the rate as the line's limit. Until
// then nothing is known, and the line is taken to be good enough. But the host's role moves only to a line that is
// known to be better, so the host can ask for a trial, which fills the line with padding for a moment.
package uplink

import (
	"slices"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
)

const (
	// The line is full once it has seemed so in fullAfter samples in a row, or has been flooded. That outlasts the backlog
	// of most outages, and the growth of a new congestion window.
	sampleEvery, fullAfter = 500 * time.Millisecond, 5
	// fullFor is how long that finding stands. Sending less meanwhile hides the signs.
	fullFor = 10 * time.Second
	// longQueue is well beyond what congestion control allows, so only traffic that cannot wait builds it.
	longQueue = 100 * time.Millisecond
	// Probes that take deadQueue longer than they should are more likely lost.
	deadQueue = time.Second
	// Under lightLoss, a link loses too little of what comes in to explain its losing a tenth of what goes out.
	lightLoss = 0.04
	// A congestion window that is not the bottleneck allows four times what is sent.
	windowUse = 0.6
	// A limit is put to a trial after firstRetry, and then after twice as long each time, up to lastRetry.
	firstRetry, lastRetry = 30 * time.Second, 16 * time.Minute
)

// Better is the least rate that is clearly more than another. It is beyond the error of the measurement, so
// that two like lines never take turns.
func Better(rate int) int { return rate + rate/3 }

// Paths is what the package needs of a path.Router.
type Paths interface {
	Link(now time.Duration, id wire.ID) path.LinkStats
	Room(now time.Duration, to wire.ID, channel path.Channel) int
	SendPaced(now time.Duration, to wire.ID, channel path.Channel, payload []byte)
}

// Meter watches our line.
type Meter struct {
	// Uplink is what is known.
	control.Uplink

	room  *roster.Copy
	paths Paths

	sampled time.Duration
	sent    uint64         // on all links, by then
	paced   int            // bytes of entities, since then
	allowed int            // bytes a second of those, by then
	streak  int            // samples in a row in which the line seemed full
	rates   [fullAfter]int // at which we sent in the first of them

	fullUntil          time.Duration
	relief             relief
	retryAt, retryWait time.Duration
	wanted             int // the rate of a trial that is to begin
	trial              trial
}

// NewMeter returns one that knows nothing.
func NewMeter(room *roster.Copy, paths Paths) *Meter {
	return &Meter{room: room, paths: paths, retryWait: firstRetry, trial: trial{began: clock.LongAgo, next: clock.Never}}
}

// SentEntities counts a payload that has gone under a congestion window.
func (m *Meter) SentEntities(bytes int) { m.paced += bytes + path.PacedOverhead }

// Full reports whether the line has just been found at its Limit.
func (m *Meter) Full(now time.Duration) bool { return now < m.fullUntil }

// Restart forgets the last samples, since the load is about to change.
func (m *Meter) Restart() { m.streak, m.fullUntil = 0, 0 }

// Tick takes a sample if one is due. transferring says that a state is being sent, which fills any line.
func (m *Meter) Tick(now time.Duration, transferring bool) {
	span := now - m.sampled
	if span < sampleEvery {
		return
	}
	sent, _ := m.totals(now)
	signs := m.signs(now)
	m.relief.take(now, signs)
	congested := signs.congested
	held := m.heldBack(now, span) && !transferring && m.trial.next == clock.Never
	if !congested && !held || !m.room.Playing || sent < m.sent {
		m.streak = 0
	} else {
		m.rates[m.streak%fullAfter] = int(min(float64(sent-m.sent)/span.Seconds()+1, control.MaxRate))
		m.streak++
	}
	m.sampled, m.sent, m.paced = now, sent, 0
	if m.streak == fullAfter || m.streak > 0 && m.streak < fullAfter && signs.flooded {
		// Loss makes us repeat ourselves, so the lower rates are nearer to the line's. The lowest may be a stall.
		rates := m.rates[:m.streak]
		slices.Sort(rates)
		m.Uplink = control.Uplink{Limit: max(rates[len(rates)/4], m.Limit)}
	}
	switch {
	case m.streak >= fullAfter, m.streak > 0 && signs.flooded: // relief will cut the streak short
		m.fullUntil, m.retryAt = now+fullFor, now+m.retryWait
	case m.wanted > 0 && m.streak == 0 && now-m.trial.began >= TrialEvery:
		m.beginTrial(now)
	case m.Limit > 0 && now >= m.retryAt && m.room.Rules.Topology == roster.Auto && !m.room.Crowded():
		// It may have been someone else's download, and a relieved line would never show that it has ended.
		m.retryWait = min(2*m.retryWait, lastRetry)
		m.retryAt = now + m.retryWait
		m.Try(2 * m.Limit)
	}
}

// totals returns the bytes that we have sent to the members, and those under a window that are known to have arrived.
func (m *Meter) totals(now time.Duration) (sent, delivered uint64) {
	for other := range m.room.Others() {
		s := m.paths.Link(now, other.ID)
		sent, delivered = sent+s.BytesSent, delivered+s.Delivered
	}
	return sent, delivered
}

// signs are what nearly all links to players have in common. That takes at least two: one may be held up at its other end.
type signs struct {
	queued    bool // they have a long queue
	flooded   bool // and lose many of our packets
	oneWay    bool // they lose many of ours, and few of the others'
	congested bool // each is queued or loses one way
}

func (m *Meter) signs(now time.Duration) signs {
	var links, queued, flooded, oneWay, congested int
	count := func(n *int, holds bool) {
		if holds {
			*n++
		}
	}
	for other := range m.room.Others() {
		s := m.paths.Link(now, other.ID)
		if other.Spectator || s.RTT == 0 || now-s.Heard > 2*sampleEvery {
			continue
		}
		// A link that loses nearly all cannot even tell of that.
		long, lossy := s.Excess > longQueue, s.Lossy || s.Excess > deadQueue
		links++
		count(&queued, long)
		count(&flooded, long && lossy)
		count(&oneWay, lossy && s.Loss < lightLoss)
		count(&congested, long || lossy && s.Loss < lightLoss)
	}
	most := func(n int) bool { return links > 1 && 4*n >= 3*links }
	return signs{most(queued), most(flooded), most(oneWay), most(congested)}
}

// heldBack reports whether the congestion windows have been holding entities back. They swing, so it takes the mean
// of what they allow now and at the last sample.
func (m *Meter) heldBack(now, span time.Duration) bool {
	windows, before := 0, m.allowed
	m.allowed = 0
	for other := range m.room.Others() {
		if rate := m.paths.Link(now, other.ID).Rate; rate > 0 {
			windows, m.allowed = windows+1, m.allowed+rate
		}
	}
	return windows > 1 && float64(m.paced) > windowUse*float64(before+m.allowed)/2*span.Seconds()
}
