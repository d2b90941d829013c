package replica

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/broadcast"
	"github.com/tandem/tandem/internal/conduit"
)

// A host sends a crowd one stream, which the transport copies. The outbox treats the crowd as one more link, whose
// far end is here: it acknowledges each packet at once, and writes what that held to a reliable broadcast. So values
// are coded against the last ones, and every subscriber can decode them. Only what all subscribers may see goes this way.
//
// A new subscriber skips the values of entities that it does not know, while the host defines them all again, a few in
// each tick. Until then it is also sent them on its own link, and so is one that cannot keep up.
//
// A record of the broadcast is, in uvarints: its length, the number of structure messages so far, and then 0 and such
// a message, or a packet's number, how far its watermark is before that, and its values.

// crowdNumber is that link's, which no peer has.
const crowdNumber = -2

// broadcaster is the far end of the crowd's link, and the near end of the broadcast.
type broadcaster struct {
	basics
	outbox    *outbox
	transport crowdTransport

	stream   broadcast.Sender
	mirror   *conduit.Conduit
	messages uint64 // how many structure messages have been written
	vitalEnd uint64 // the offset after the last of them that a game would miss
	refresh  refresh
	progress crowdProgress
	record   []byte
}

// crowdProgress is the tick of which the subscribers have everything, and a later one that ends at an offset.
type crowdProgress struct {
	through, next int
	offset        uint64
}

// refresh is a pass over all slots, which defines their entities again for those who lack them.
type refresh struct {
	wanted      bool
	begun, done int // how many passes
	begunAt     time.Duration
	slot        int
}

// refreshEvery bounds what a subscriber can make the host send.
const refreshEvery = time.Second

// open makes the crowd's link.
func (bc *broadcaster) open() {
	bc.mirror = conduit.New(conduit.Config{})
	bc.outbox.open(bc.peers.addCrowd(bc.options.Budget))
}

// begin precedes the crowd's turn in a flush.
func (bc *broadcaster) begin() {
	crowd, r := bc.peers.crowd, &bc.refresh
	room := bc.transport.room()
	if bc.stream.Unsent() {
		room = 0
	}
	crowd.Limit(room)
	if r.wanted && r.done == r.begun && bc.clock.now-r.begunAt >= refreshEvery {
		r.wanted = false
		r.begun++
		r.begunAt = bc.clock.now
		r.slot = 0
	}
	if r.done == r.begun || !bc.idle() {
		return
	}
	const definitionBytes = 12 // about, without the values
	slots := bc.outbox.slots
	for left := bc.options.Budget / bc.clock.rate / 8; left >= 0 && r.slot < len(slots); r.slot++ {
		if e := slots[r.slot]; e != nil && e == e.group.members[0] && crowd.out.view(e.slot).id == e.id {
			for _, m := range e.group.members {
				bc.outbox.defineAgain(crowd, m)
				left -= definitionBytes + size(m.value)
			}
		}
	}
}

// idle reports whether all the structure that the crowd lacks is in the stream.
func (bc *broadcaster) idle() bool {
	crowd := bc.peers.crowd
	return crowd.out.reviews.len()+crowd.out.finals.len()+crowd.Backlog(conduit.Structure) == 0
}

// take writes one of the crowd link's packets to the stream.
func (bc *broadcaster) take(packet []byte) {
	a, _ := bc.mirror.Receive(bc.clock.now, packet) // it is our own
	for message, ok := bc.mirror.Peek(conduit.Structure); ok; message, ok = bc.mirror.Peek(conduit.Structure) {
		bc.messages++
		bc.write(message, 0)
		if uint32(bc.messages) <= bc.peers.crowd.vital {
			bc.vitalEnd = bc.stream.End()
		}
		bc.mirror.Pop(conduit.Structure)
	}
	if a.Tail != nil {
		bc.mirror.Keep(a.Seq)
		bc.write(a.Tail, a.Seq, a.Seq-a.Watermark)
	}
}

func (bc *broadcaster) write(body []byte, numbers ...uint32) {
	bc.record = appendNumbers(binary.AppendUvarint(bc.record[:0], bc.messages), numbers...)
	var length [binary.MaxVarintLen32]byte
	bc.stream.Write(binary.AppendUvarint(length[:0], uint64(len(bc.record)+len(body))))
	bc.stream.Write(bc.record)
	bc.stream.Write(body)
}

// finish follows the crowd's turn: it acknowledges that, and sends the stream.
func (bc *broadcaster) finish(now time.Duration) {
	crowd := bc.peers.crowd
	if ack, _ := bc.mirror.Begin(bc.clock.now, false); bc.mirror.Finish(bc.clock.now, ack) {
		_, _ = crowd.Receive(now, ack)
	}
	crowd.out.keptTick = longAgo // a new subscriber needs each tick in full
	if r := &bc.refresh; r.slot >= len(bc.outbox.slots) && bc.idle() {
		r.done = r.begun
	}
	bc.stream.Flush(now, &bc.transport, min(bc.transport.room(), 2*bc.options.Budget/bc.clock.rate))
}

// through returns a tick of which the subscribers have everything. written is one of which the stream has.
func (bc *broadcaster) through(written int) int {
	p := &bc.progress
	if !slices.ContainsFunc(bc.peers.links, func(l *link) bool { return bc.lacks(l, p.offset) > 0 }) {
		*p = crowdProgress{p.next, written, bc.stream.End()}
	}
	return p.through
}

// lacks is how many bytes before an offset a peer has yet to get from the stream, if it depends on that.
func (bc *broadcaster) lacks(l *link, offset uint64) int {
	switch s := &l.subscriber; {
	case l.leaving || s.phase < subscribed:
		return 0
	case s.phase == unsubscribing:
		offset = min(offset, s.end)
	}
	return int(offset - min(offset, bc.stream.Acked(l.Number)))
}

// addBacklog adds what the subscribers' games would miss.
func (bc *broadcaster) addBacklog(b *Backlog) {
	if bc.peers.crowd == nil {
		return
	}
	unwritten, vital := bc.peers.crowd.undelivered()
	b.Size += unwritten
	for _, l := range bc.peers.links {
		lacks := bc.lacks(l, bc.vitalEnd)
		b.Size += lacks
		if (lacks > 0 || vital && l.subscriber.phase == subscribed) && !slices.Contains(b.Peers, l.Number) {
			b.Peers = append(b.Peers, l.Number)
		}
	}
}

// A broadcast's packets and statuses begin like a preface of a length that none can have.
const (
	broadcastPacket = "\xff\xff\xff\x00"
	broadcastStatus = "\xfe\xff\xff\x00"
)

// crowdTransport gives package broadcast the Config's functions.
type crowdTransport struct {
	Config
	peers  *peers
	packet []byte
}

func (t *crowdTransport) mark(packet []byte) []byte {
	t.packet = append(append(t.packet[:0], broadcastPacket...), packet...)
	return t.packet
}

func (t *crowdTransport) Multicast(peers []int, packet []byte) {
	t.Config.Multicast(peers, t.mark(packet))
}
func (t *crowdTransport) Send(peer int, packet []byte) { t.Config.Send(peer, t.mark(packet)) }
func (t *crowdTransport) RTT(peer int) time.Duration   { return t.peers.link(peer).RTT().Mean() }

func (t *crowdTransport) Room(peer int) int {
	if t.Config.Room == nil {
		return 4 * MaxPacket
	}
	return t.Config.Room(peer)
}

func (t *crowdTransport) room() int {
	if t.MulticastRoom == nil {
		return math.MaxInt32
	}
	return t.MulticastRoom()
}
