package match

import (
	"crypto/ed25519"
	"io"
	"log/slog"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// watchEvery is how often timeouts and paths are looked at.
	watchEvery = 50 * time.Millisecond
	never      = time.Duration(math.MaxInt64)
	longAgo    = -never / 2
)

// Match is one member's view of a room.
type Match struct {
	player Player
	net    Network
	log    *slog.Logger

	door     door
	book     *roster.Log    // nil until we are seated
	roster   *roster.Roster // likewise
	self     roster.Member
	others   []*other
	callers  []*caller
	removals []removal
	knocks   int // so far, to number the joiners for the game
	guesses  guesses
	pepper   []byte // see key.go

	vitals  vitals
	office  office
	promise roster.Ballot // of the newest seal that we have reported to
	listing listing
	told    links // to the host

	mail  mail
	wish  wish
	shown shown

	// The match plays on without the game for a spectator with a delay, and while we leave.
	delayed  *delayLine
	leaving  bool
	nextPlay time.Duration

	takeDatagram func(peer int, payload []byte)

	session  *session // nil unless the roster is playing
	running  bool     // it has started
	delay    *int     // the game's own choice
	mend     *mending
	judged   time.Duration // the last verdict
	inbound  inbound
	outbound []*outbound
	shares   []int // the frames whose states the game owes us

	period     time.Duration // of the rules; a division is too dear to repeat
	nextRepeat time.Duration
	repeating  bool

	ended     *roster.Why
	events    eventQueue
	now       time.Duration // of the call in progress
	nextWatch time.Duration
	malformed uint64
}

func newMatch(now time.Duration, player Player, net Network) *Match {
	return &Match{player: player, net: net, log: player.Logger, now: now, nextWatch: now, nextRepeat: never, nextPlay: never, judged: longAgo}
}

// Host opens a room. Without a Router in net, nobody else can join it.
func Host(now time.Duration, player Player, rules roster.Rules, net Network) (*Match, error) {
	var identity wire.Identity
	key := roster.Key{Seed: make([]byte, ed25519.SeedSize)}
	if net.Router == nil {
		net.Self = 1
	}
	m := newMatch(now, player, net)
	if net.Router != nil {
		if rules.Open() {
			m.pepper = make([]byte, pepperSize)
			m.random(m.pepper)
		}
		key, identity = m.newKey(rules), wire.Identity(player.Key[ed25519.SeedSize:])
	}
	rules.Locked = player.Password != ""
	if err := m.found(roster.NewRoster(rules, key, net.Self, identity, player.Players, player.Settings)); err != nil {
		return nil, err
	}
	m.govern()
	return m, nil
}

// Rules are the room's, once seated.
func (m *Match) Rules() roster.Rules { return m.roster.Rules }

// Self returns our peer number, and our seats in the order of Advance's inputs.
func (m *Match) Self() (peer int, seats []int) { return m.self.Peer, slices.Clone(m.shown.seats) }

func (m *Match) hosting() bool { return m.roster.Host == m.net.Self }

// Deliver takes a payload that the router has opened, on any channel but path.Stream.
func (m *Match) Deliver(now time.Duration, d path.Delivery) {
	m.now = now
	switch o := m.other(d.From); {
	case o == nil || o.shunned() || m.ended != nil:
	case d.Channel == controlChannel:
		m.dispatch(d.From, d.Payload, false)
	case d.Channel == worldChannel:
		m.mail.add(now, o, d.Payload)
	case d.Channel == datagramChannel:
		m.deliverDatagram(o, d)
	case d.Channel != inputChannel:
		m.malformed++
	case m.session != nil: // if not, the sender has heard of the start before us
		if m.session.Receive(now, int(o.ID), d.Payload) != nil {
			m.blame(o, "impossible inputs")
			return
		}
		if m.sign(o, true); m.office.seal != nil {
			m.govern()
		}
	}
}

// Message takes what arrived on a connection.
func (m *Match) Message(now time.Duration, from wire.ID, message []byte) {
	m.now = now
	m.dispatch(from, message, true)
}

// Deadline is when Tick next has work to do.
func (m *Match) Deadline() time.Duration {
	if m.ended != nil || m.net.Router == nil {
		return never
	}
	return min(m.nextWatch, m.nextRepeat, m.nextPlay)
}

// Tick does what has fallen due.
func (m *Match) Tick(now time.Duration) {
	if now < m.Deadline() {
		return
	}
	if m.now = now; now >= m.nextRepeat {
		m.repeatInputs()
	}
	if now >= m.nextPlay {
		m.playOn()
	}
	if now >= m.nextWatch {
		m.nextWatch = now + watchEvery
		m.watch()
	}
}

func (m *Match) watch() {
	if m.roster == nil {
		m.watchDoors()
		return
	}
	m.watchCallers()
	m.watchLoading()
	m.watchLeader()
	if m.ended != nil {
		return
	}
	for _, o := range m.others {
		m.watchLink(o)
		m.pulse(o)
	}
	m.tellLinks()
	m.tellWish()
	m.watchListing()
	m.watchTransfers()
	m.govern()
	m.book.Tick(m.now)
}

// Leave tells the others that we are going, and passes on the lead if we have it.
func (m *Match) Leave(now time.Duration) {
	m.now = now
	if m.ended != nil {
		return
	}
	for _, d := range m.door.tried {
		m.post(d.ID, message{Bye: true})
	}
	if m.roster != nil && m.book.Leads() {
		m.handOver()
	}
	m.quit(roster.Why{Reason: roster.Quit})
}

// quit ends the match for us, by our own decision.
func (m *Match) quit(why roster.Why) {
	for _, o := range m.others {
		// A member that is behind may not know the others, and would think itself alone.
		if bequest := m.book.FinalSnapshot(o.ID); bequest != nil && o.connected {
			m.net.Streams.Post(o.ID, m.envelope(formRaft, bequest))
			m.post(o.ID, message{Bye: true})
		} else {
			m.sendLastWord(o.ID, message{Bye: true})
		}
	}
	m.end(why)
}

func (m *Match) end(why roster.Why) {
	if m.ended != nil {
		return
	}
	why.Reason, why.Text = clip(why.Reason), clip(why.Text)
	m.ended, m.outbound, m.inbound = &why, nil, inbound{}
	m.listing.revision++
	m.events.add(Event{Type: Ended, Reason: why.Reason, Text: why.Text}.about(-1))
	m.log.Info("the match has ended for this peer", "reason", why.Reason)
}

// Notify passes an event of the driver's own on to the game.
func (m *Match) Notify(kind, reason, text string) {
	m.events.add(Event{Type: kind, Reason: reason, Text: text}.about(-1))
}

// Ended returns why the match has ended for us, or nil.
func (m *Match) Ended() *roster.Why { return m.ended }

// clip leaves no half of a character, which JSON would make longer than the roster allows.
func clip(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), roster.MaxReason)], "")
}

func (m *Match) random(b []byte) {
	if _, err := io.ReadFull(m.net.Entropy, b); err != nil {
		m.log.Error("no entropy", "error", err)
	}
}
