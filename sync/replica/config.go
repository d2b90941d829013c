package replica

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/conduit"
	"github.com/tandem/tandem/internal/fault"
)

const (
	// MaxPacket is the size of the largest packet that a World sends.
	MaxPacket = conduit.MaxPacket
	// MaxEntities is the most that one peer owns at a time.
	MaxEntities = 1 << 18
)

// The default and the bounds of Config.Memory.
const (
	DefaultMemory = 100 << 20
	MinMemory     = 16 << 20
	MaxMemory     = 1 << 30
)

// ErrInvalid means that a setting or an argument is out of range. It is the same error as p2p.ErrInvalid.
var ErrInvalid = fault.ErrInvalid

// Options tune what one peer sends. The zero value gives the defaults.
type Options struct {
	_ [0]func() // rules out == and unkeyed literals, so that any field can be added

	// SendRate is how many times a second values are sent. The default is every tick.
	SendRate int
	// Budget is the most bytes a second to each peer, from 1 KiB to 64 MiB. It is lowered
	// while the link is congested. The default is 128 KiB.
	Budget int
	// Extrapolate is how far Draw runs on beyond the newest value of a smooth entity. The
	// default is 100 ms; a negative one is none.
	Extrapolate time.Duration
	// Smoothing is how long Draw takes to blend a jump away, as when an entity is taken, or a
	// request for it refused. The default is 200 ms; a negative one is none.
	Smoothing time.Duration
	// DrawOffset, of up to a second, makes Draw show everything that much earlier. With none, what
	// this peer steps is drawn at the present, running on between ticks. With a tick's length it is
	// only ever interpolated.
	DrawOffset time.Duration

	// MaxReplay is how far a prediction is stepped again to correct it. One that is further ahead of
	// its owner snaps back. The default is a second, which is also the most.
	MaxReplay time.Duration
	// ShareInputs sends our inputs to every peer, so that they can predict what we control. By
	// default only the host and its owners get them.
	ShareInputs bool
	// Rewind, of up to a second, is how late an input may be for us to go back and step our entities
	// again with it. By default the one before it takes its place.
	Rewind time.Duration
	// Lookback is the furthest into the past that Step.Seen lets a controller aim, whatever it claims.
	// The default is 500 ms, and the most a second.
	Lookback time.Duration
}

// Validate returns an error that wraps ErrInvalid if an option is out of range.
func (o Options) Validate() error {
	switch {
	case o.SendRate < 0 || o.SendRate > 1000:
		return fmt.Errorf("%w send rate %d: choose from 1 a second to the tick rate", ErrInvalid, o.SendRate)
	case o.Budget != 0 && (o.Budget < 1<<10 || o.Budget > 64<<20):
		return fmt.Errorf("%w budget %d: choose from 1,024 bytes a second to 64 MiB", ErrInvalid, o.Budget)
	}
	for _, d := range [...]time.Duration{o.DrawOffset, o.MaxReplay, o.Rewind, o.Lookback} {
		if d < 0 || d > time.Second {
			return fmt.Errorf("%w time %v: the draw offset, replay, rewind and lookback are each from 0 to a second", ErrInvalid, d)
		}
	}
	return nil
}

// withDefaults fills in those that are zero.
func (o Options) withDefaults() Options {
	o.Budget, o.Extrapolate = cmp.Or(o.Budget, 128<<10), cmp.Or(o.Extrapolate, 100*time.Millisecond)
	o.Smoothing = cmp.Or(o.Smoothing, 200*time.Millisecond)
	o.MaxReplay, o.Lookback = cmp.Or(o.MaxReplay, time.Second), cmp.Or(o.Lookback, 500*time.Millisecond)
	return o
}

// Peer is one process that has a World.
type Peer struct {
	_ struct{} // keeps literals keyed, so that fields can be added

	// Number is what the game calls it.
	Number int
	// Space is in the names of the entities that it spawns. It must be above 0, and never
	// be used for another process, not even this one restarted.
	Space uint32
}

func (p Peer) holder() authority.Holder { return authority.Holder{Peer: p.Number, Space: p.Space} }

// Delivery is how a peer gets a world's entities. Every world should name the same for it.
type Delivery uint8

const (
	// Direct means from each owner. It is the default.
	Direct Delivery = iota
	// Served means from the host, to which an owner sends them once.
	Served
	// Broadcast is Served, but the host sends all such peers one stream by Config.Multicast. It suits spectators:
	// a loss holds up what follows for a round trip.
	Broadcast
)

// Config describes one peer's World.
type Config struct {
	Options
	Schema   *Schema
	Self     Peer
	TickRate int
	// Memory is the most bytes that one peer's entities may take at another, from 16 MiB to 1 GiB.
	// It must be the same on every peer. The default is 100 MiB.
	Memory int
	// Merge, if it is set, combines an input that came too late with the seat's next, and appends
	// that to merged.
	Merge func(merged []byte, seat int, late, next []byte) []byte
	// Send is called during Flush. It must neither keep the packet nor call the World.
	Send func(peer int, packet []byte)
	// Room, if it is set, is called during Flush, and says how many bytes the transport will take for a peer just
	// now. The World then leaves congestion to the transport.
	Room func(peer int) int
	// Multicast, if it is set, sends one packet to these peers and no others, for about the cost of one Send. It is
	// called like Send, for the peers whose Delivery is Broadcast. MulticastRoom is its Room.
	Multicast     func(peers []int, packet []byte)
	MulticastRoom func() int
	// Blame, if it is set, is told of a peer that has sent what no World can; what completes "it sent".
	// It is called inside Receive or Begin, and must not call the World.
	Blame func(peer Peer, what string)
}

// Stats counts from the making of a World.
type Stats struct {
	// Bytes and Packets have been sent, without the transport's headers.
	Bytes, Packets uint64
	// Records are the values that were sent, and Encodings how many of them had to be coded
	// rather than copied from another receiver's.
	Records, Encodings uint64
	// Malformed counts what no World would send, and Unauthorised the values from a peer that
	// may not set them. Both are dropped.
	Malformed, Unauthorised uint64
	// Corrections counts the times that a predicted group was wrong, and Snaps those of them that
	// were beyond MaxReplay. Replayed counts the ticks stepped again, for that or for a late input.
	Corrections, Snaps, Replayed uint64
	// LateInputs counts those that came after we had stepped their tick with another.
	LateInputs uint64
}

// Settings say how an entity, or a whole group, is sent.
type Settings struct {
	// Priority is its share of the budget when that is short. The default is 1.
	Priority float64
	// Every is the least time between two sends, if that is to be longer than the send rate's.
	Every time.Duration
	// ResendAfterLoss sends a value again only once it is known to be lost. That takes fewer
	// bytes for rare changes, and a round trip longer to mend a loss. By default a value is
	// sent until it is acknowledged.
	ResendAfterLoss bool
	// Allow, unless it is nil, lists the only peers that see it. Deny lists some that do not.
	Allow, Deny []int
}

var errInvalidSettings = fmt.Errorf("%w settings", ErrInvalid)

func (s *Settings) check() error {
	if !(s.Priority >= 0 && s.Priority <= math.MaxFloat32) || s.Every < 0 || s.Every > time.Minute {
		return fmt.Errorf("%w settings: the priority %v must not be negative, and the time %v between sends is a minute at most", ErrInvalid, s.Priority, s.Every)
	}
	for _, peers := range [...][]int{s.Allow, s.Deny} {
		if len(peers) > maxListed || slices.ContainsFunc(peers, func(peer int) bool { return peer < 0 || peer >= maxCounter }) {
			return fmt.Errorf("%w settings: a list holds the numbers of up to %d peers", ErrInvalid, maxListed)
		}
	}
	return nil
}
