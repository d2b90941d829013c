package match

import (
	"crypto/ed25519"
	"io"
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/lockstep"
)

const (
	inputChannel path.Channel = 1
	// watchEvery is how often timeouts and paths are looked at.
	watchEvery = 50 * time.Millisecond
	never      = time.Duration(math.MaxInt64)
)

// Match is one member's view of a room.
type Match struct {
	player Player
	net    Network
	log    *slog.Logger

	rules   Rules
	roomKey ed25519.PrivateKey
	roster  roster // nil until we are seated
	self    entry
	others  []*other
	callers []*caller
	door    door
	nextNum int // the host's number for the next member

	session   *lockstep.Session // nil in the lobby
	last      lockstep.Tick
	ended     bool
	events    eventQueue
	now       time.Duration // of the call in progress
	nextWatch time.Duration
	malformed uint64
}

func newMatch(now time.Duration, player Player, net Network) *Match {
	return &Match{player: player, net: net, log: player.Logger, now: now, nextWatch: now}
}

// Host opens a room. Without a Router in net, nobody else can join it.
func Host(now time.Duration, player Player, rules Rules, net Network) (*Match, error) {
	m := newMatch(now, player, net)
	m.rules, m.nextNum = rules, 1
	if net.Router != nil {
		seed := make([]byte, ed25519.SeedSize)
		if _, err := io.ReadFull(net.Entropy, seed); err != nil {
			return nil, err
		}
		m.roomKey = ed25519.NewKeyFromSeed(seed)
	}
	host := entry{ID: net.Self, Seats: 1<<player.Seats - 1}
	if player.Key != nil {
		host.Identity = Identity(player.Key[ed25519.SeedSize:])
	}
	m.adopt(roster{host})
	return m, nil
}

// RoomKey is the key from which the room's code derives. It is nil until seated.
func (m *Match) RoomKey() ed25519.PrivateKey { return m.roomKey }

// Rules are the host's, once seated.
func (m *Match) Rules() Rules { return m.rules }

// Self returns our peer number and seats.
func (m *Match) Self() (peer int, seats lockstep.SeatSet) { return m.self.Peer, m.self.Seats }

func (m *Match) hosting() bool { return len(m.roster) > 0 && m.roster[0].ID == m.net.Self }

// Deliver takes a payload that the router has opened, on any channel but path.Stream.
func (m *Match) Deliver(now time.Duration, d path.Delivery) {
	o := m.other(d.From)
	if o == nil || m.session == nil || m.ended {
		return // the sender may simply have heard of the start before us
	}
	if d.Channel != inputChannel || m.session.Receive(now, o.Peer, d.Payload) != nil {
		m.malformed++
	}
}

// Deadline is when Tick next has work to do.
func (m *Match) Deadline() time.Duration {
	if m.ended || m.net.Router == nil {
		return never
	}
	return m.nextWatch
}

// Tick does what has fallen due.
func (m *Match) Tick(now time.Duration) {
	if now < m.Deadline() {
		return
	}
	m.now, m.nextWatch = now, now+watchEvery
	m.watchDoor()
	m.watchCallers()
	for _, o := range slices.Backward(m.others) { // watch may drop o
		m.watch(o)
	}
}

// Leave tells the others that we are going.
func (m *Match) Leave(now time.Duration) {
	m.now = now
	if m.roster == nil && m.door.host != wire.Node {
		m.post(m.door.host, message{Gone: &gone{}})
	}
	m.end(gone{Peer: m.self.Peer})
}

func (m *Match) end(cause gone) {
	if m.ended {
		return
	}
	m.ended = true
	for _, o := range m.others {
		m.post(o.ID, message{Gone: &cause})
	}
}
