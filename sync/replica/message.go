package replica

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tandem/tandem/internal/conduit"
)

// MaxMessage is the size of the largest message. A large one is compressed, and split.
const MaxMessage = 1 << 20

var (
	// ErrTooLarge means that a message is over MaxMessage.
	ErrTooLarge = errors.New("the message is too large")
	// ErrBusy means that a receiver is too far behind. Nobody was sent the message; try again later.
	ErrBusy = errors.New("a receiver has too many messages waiting")
)

// Channel is how a message travels.
type Channel uint8

const (
	// Ordered messages arrive once each, in the order in which one peer sent them.
	Ordered Channel = iota
	// Reliable messages arrive once each, and none waits for another.
	Reliable
	// Unreliable messages arrive once or not at all.
	Unreliable

	channels = 3
)

var laneOf = [channels]conduit.Lane{Ordered: conduit.Ordered, Reliable: conduit.Reliable, Unreliable: conduit.Unreliable}

// Message is some of the game's own bytes.
type Message struct {
	// From is the peer that sent it, which nobody can forge. Send ignores it.
	From    int
	Channel Channel
	// About, if it is set, makes the message wait at the receiver until that entity has spawned.
	About Entity
	Data  []byte
}

// Audience is who a message is for.
type Audience struct {
	kind  audienceKind
	peers []int
	owner Entity
}

type audienceKind uint8

const (
	toPeers audienceKind = iota
	toOthers
	toHost
	toOwner
)

// To is these peers, which may include our own.
func To(peers ...int) Audience { return Audience{peers: peers} }

// ToOthers is every peer but our own.
func ToOthers() Audience { return Audience{kind: toOthers} }

// ToHost is the host, even if that is us. A reliable message goes to the next host if this one loses
// the role before it is handed the message.
func ToHost() Audience { return Audience{kind: toHost} }

// ToOwner is an entity's owner, even if that is us. A reliable message follows the entity from owner to
// owner until one is handed it. It makes the message About the entity.
func ToOwner(e Entity) Audience { return Audience{kind: toOwner, owner: e} }

// Send queues a message for the next Flush, for all of its audience or none. It copies the data.
func (w *World) Send(to Audience, m Message) error {
	if len(m.Data) > MaxMessage {
		return fmt.Errorf("%w: it has %d bytes, and the limit is %d", ErrTooLarge, len(m.Data), MaxMessage)
	}
	if m.Channel >= channels {
		return fmt.Errorf("%w channel %d", ErrInvalid, m.Channel)
	}
	if w.outlet().peers.leaving {
		return errLeft
	}
	e, peers, err := w.address(to, m)
	if err != nil {
		return err
	}
	return w.outlet().messenger.post(e, peers)
}

// address puts a message in an envelope. That names a role, or else the peers are its receivers.
func (w *World) address(to Audience, m Message) (e envelope, peers []int, err error) {
	e.Message = m
	switch to.kind {
	case toOthers:
		e.everyone = true
	case toHost:
		e.role = role{host: true}
	case toOwner:
		target, err := w.known(to.owner)
		if err != nil {
			return e, nil, err
		}
		if e.About == 0 {
			e.About = to.owner
		}
		if target.group.Terms == 0 {
			return e, []int{target.group.Owner.Peer}, nil
		}
		e.role = role{group: target.group.name}
	default:
		peers = slices.Compact(slices.Sorted(slices.Values(to.peers)))
	}
	return e, peers, nil
}

// Messages lists those that arrived before the last Begin. The game may keep their data.
func (w *World) Messages() []Message { return w.store.told.messages }

// On a lane, a message is as follows, with v for a uvarint:
//
//	[1 flags]
//	[v space][v counter][v wait]   of the entity that it is about, if hasAbout
//	[v space][v counter]           of the group, if forOwner
//	[v number][v attempt][v incarnation] if it is for a role, and reliable
//	[data]
const (
	hasAbout = 1 << iota
	forHost
	forOwner

	// maxEnvelope is the most bytes before the data.
	maxEnvelope = 1 + 8*binary.MaxVarintLen32
)

// What a message waits for while its receiver does not know the entity that it is about. Any higher
// value is the number of a marker, plus waitForSpawn.
const (
	waitForNothing = iota
	waitForSpawn
)

// role is the host's, or that of a group's owner. The zero value is none.
type role struct {
	host  bool
	group Entity
}

// envelope is a message on its way.
type envelope struct {
	Message
	role     role // that its receiver must have
	everyone bool // it is for all other peers; this does not travel
	wait     int
	// number names a routed message in its receipt. See route for the attempt.
	number, attempt int
	// incarnation is its receiver's. A receiver in a later one returns the message, which may have gone to another.
	incarnation int
}

// routed reports whether the sender keeps the message until a holder of the role has been handed it.
func (e *envelope) routed() bool { return e.role != role{} && e.Channel != Unreliable }

func (e *envelope) append(b []byte) []byte {
	flags := len(b)
	b = append(b, 0)
	if e.About != 0 {
		b[flags] |= hasAbout
		b = appendNumbers(b, uint32(e.About>>32), uint32(e.About), uint32(e.wait))
	}
	if e.role.host {
		b[flags] |= forHost
	}
	if e.role.group != 0 {
		b[flags] |= forOwner
		b = appendNumbers(b, uint32(e.role.group>>32), uint32(e.role.group))
	}
	if e.routed() {
		b = appendNumbers(b, uint32(e.number), uint32(e.attempt), uint32(e.incarnation))
	}
	return append(b, e.Data...)
}

func appendNumbers(b []byte, numbers ...uint32) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, uint64(n))
	}
	return b
}

// parseEnvelope reads what append wrote. The data points into b.
func parseEnvelope(channel Channel, b []byte) (e envelope, ok bool) {
	ok = true
	next := func(limit uint64) uint64 {
		v, n := binary.Uvarint(b)
		if n <= 0 || v > limit {
			ok = false
			return 0
		}
		b = b[n:]
		return v
	}
	name := func() Entity { return Entity(next(math.MaxUint32)<<32 | next(math.MaxUint32)) }

	flags := next(hasAbout | forOwner)
	e.Channel = channel
	e.role.host = flags&forHost != 0
	if flags&hasAbout != 0 {
		e.About = name()
		e.wait = int(next(math.MaxInt32))
	}
	if flags&forOwner != 0 {
		e.role.group = name()
	}
	if e.routed() {
		e.number = int(next(maxCounter))
		e.attempt = int(next(math.MaxInt32))
		e.incarnation = int(next(math.MaxInt32))
	}
	e.Data = b
	return e, ok && len(b) <= MaxMessage
}
