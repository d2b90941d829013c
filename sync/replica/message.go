package replica

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/sync/replica/internal/conduit"
)

const (
	// MaxMessage is the size of the largest message. A large one is compressed, and split.
	MaxMessage = 1 << 20
	// spawnPatience is how long a message waits for the entity that it is about. One that is
	// hidden from us never comes.
	spawnPatience = 2 * time.Second
	// maxInbox is the most messages from one peer and channel in one tick. The rest wait, and
	// in the end hold their sender back.
	maxInbox = 4096
)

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

// ToHost is the host, even if that is us.
func ToHost() Audience { return Audience{kind: toHost} }

// ToOwner is an entity's owner, even if that is us. It makes the message About the entity.
func ToOwner(e Entity) Audience { return Audience{kind: toOwner, owner: e} }

// Send queues a message for the next Flush, for all of its audience or none. It copies the data.
func (w *World) Send(to Audience, m Message) error {
	if len(m.Data) > MaxMessage {
		return fmt.Errorf("%w: it has %d bytes, and the limit is %d", ErrTooLarge, len(m.Data), MaxMessage)
	}
	if m.Channel >= lanes {
		return fmt.Errorf("%w channel %d", ErrInvalid, m.Channel)
	}
	peers, err := w.resolve(to)
	if err != nil {
		return err
	}
	if to.kind == toOwner && m.About == 0 {
		m.About = to.owner
	}
	// On the wire: [uvarint: the entity's space][uvarint: its counter][data]
	b := append(binary.AppendUvarint(binary.AppendUvarint(nil, uint64(m.About>>32)), uint64(uint32(m.About))), m.Data...)
	for _, peer := range peers {
		switch l := w.link(peer); {
		case l == nil && peer != w.self.Number:
			return fmt.Errorf("%w peer %d: it is not in the room, or is a spectator that only the host reaches", ErrInvalid, peer)
		case l == nil && len(w.news.messages) >= lanes*maxInbox, l != nil && m.Channel != Unreliable && !l.CanQueue(laneOf[m.Channel], len(b)):
			return fmt.Errorf("%w: peer %d", ErrBusy, peer)
		}
	}
	for _, peer := range peers {
		if l := w.link(peer); l != nil {
			_, _ = l.Queue(laneOf[m.Channel], b) // only an unreliable one can fail, and that may be lost
		} else {
			w.news.messages = append(w.news.messages, Message{From: peer, Channel: m.Channel, About: m.About, Data: slices.Clone(m.Data)})
		}
	}
	return nil
}

func (w *World) resolve(to Audience) (peers []int, err error) {
	switch to.kind {
	case toOthers:
		for _, l := range w.links {
			peers = append(peers, l.Number)
		}
	case toHost:
		peers = []int{w.host}
	case toOwner:
		_, err = w.known(to.owner)
		info, _ := w.Info(to.owner)
		peers = []int{info.Owner}
	default:
		peers = slices.Compact(slices.Sorted(slices.Values(to.peers)))
	}
	return peers, err
}

// Messages lists those that arrived before the last Begin. The game may keep their data.
func (w *World) Messages() []Message { return w.told.messages }

// waiting are one channel's messages whose entities have yet to spawn.
type waiting struct {
	messages []Message
	since    []time.Duration
	bytes    int
}

// takeMessages passes on a peer's messages. Unless it is the last time, some may have to wait.
func (w *World) takeMessages(l *link, last bool) {
	for channel, lane := range laneOf {
		q := &l.waiting[channel]
		for len(q.messages) < maxInbox && q.bytes <= 2*MaxMessage {
			b, ok := l.Peek(lane)
			if !ok {
				break
			}
			l.Pop(lane)
			space, n := binary.Uvarint(b)
			count, m := binary.Uvarint(b[max(n, 0):])
			if n <= 0 || m <= 0 || len(b)-n-m > MaxMessage {
				w.stats.Malformed++
				continue
			}
			message := Message{From: l.Number, Channel: Channel(channel), About: Entity(space<<32 | count), Data: b[n+m:]}
			q.messages, q.since, q.bytes = append(q.messages, message), append(q.since, w.now), q.bytes+len(message.Data)
		}
		held := 0
		for i, m := range q.messages {
			if !last && (held > 0 && m.Channel == Ordered || w.onItsWay(m.About) && w.now-q.since[i] < spawnPatience) {
				q.messages[held], q.since[held] = m, q.since[i]
				held++
				continue
			}
			w.news.messages, q.bytes = append(w.news.messages, m), q.bytes-len(m.Data)
		}
		clear(q.messages[held:])
		q.messages, q.since = q.messages[:held], q.since[:held]
	}
}

// onItsWay reports whether an entity that we do not know may yet come.
func (w *World) onItsWay(id Entity) bool {
	return id != 0 && w.byID[id] == nil && uint32(id>>32) != w.self.Space && !w.gone.has(id)
}

// graveyard remembers the entities that have lately gone, so that no message waits for them.
type graveyard struct {
	recent, older map[Entity]bool
	since         time.Duration
}

func (g *graveyard) has(id Entity) bool { return g.recent[id] || g.older[id] }

func (g *graveyard) bury(now time.Duration, id Entity) {
	const most = 1 << 16
	if g.recent == nil || len(g.recent) == most || now-g.since > spawnPatience {
		g.recent, g.older, g.since = map[Entity]bool{}, g.recent, now
	}
	g.recent[id] = true
}

// forget lets go of those that went so long ago that they may be on their way back into view.
func (g *graveyard) forget(now time.Duration) {
	if now-g.since > 2*spawnPatience {
		g.recent, g.older = nil, nil
	}
}
