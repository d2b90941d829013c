package replica

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tandem/tandem/sync/replica/internal/conduit"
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

	lanes = 3
)

var laneOf = [lanes]conduit.Lane{Ordered: conduit.Ordered, Reliable: conduit.Reliable, Unreliable: conduit.Unreliable}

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
	if m.Channel >= lanes {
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
