package rollback

import (
	"math/bits"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
)

const (
	// chunkWindow is how many chunks a peer may be sent beyond its receipts, for each windowRTT of its shortest
	// round trip, up to maxChunkWindow. A thin link thus sets the pace, and a long one is no slower for its length.
	chunkWindow, maxChunkWindow, windowRTT = 4, 16, 100 * time.Millisecond
	// chunkEvery spaces the chunks to all peers together, which makes 2 Mbit/s. A late call may make up for chunkBurst.
	chunkEvery, chunkBurst = 4 * time.Millisecond, 50 * time.Millisecond
	// These replace both limits where congestion control sets the pace, and only bound a burst. They leave room
	// for a host's many peers, and for lost chunks, each of which holds its place until it is sent again.
	pacedChunkWindow, pacedChunkEvery = 32, time.Millisecond
	// Once one of a batch's lastChunks has been lost, it is repeated several times a round trip. All later frames wait for it.
	lastChunks = 2
	// A batch waits for a peer until no chunk has reached that for deliveryPatience, and at most for maxDelivery.
	// The peer then has to ask for it, and stalls meanwhile.
	deliveryPatience, maxDelivery = 5 * time.Second, 30 * time.Second
	// maxLoose bounds, for each peer, the batches from it that no input has named yet, and those on their way to it.
	// maxUnasked leaves room among the latter for those that it asks for.
	maxLoose, maxUnasked = 3 * MaxSeats, 2 * MaxSeats
)

// courier carries large batches ahead of the inputs that name them, so that nobody stalls for one. Anything that it holds may
// be lost: a peer that lacks a batch takes no input that names it, and asks whoever sent that input.
type courier struct {
	*match
	batches    []*batch
	deliveries []*delivery
	receipts   []receipt     // to be sent
	free       time.Duration // when the next chunk may go

	paced   bool
	hasRoom func(peer int) bool
	send    func(peer int, packet []byte)
}

func newCourier(c Config, m *match) *courier {
	if c.SendPaced == nil {
		return &courier{match: m, hasRoom: func(int) bool { return true }, send: c.Send}
	}
	return &courier{match: m, paced: true, hasRoom: c.HasRoom, send: c.SendPaced}
}

// delivery is a batch on its way to a peer.
type delivery struct {
	peer         int
	batch        *batch
	missing      uint64                   // by its last receipt
	resend       [maxChunks]time.Duration // when each chunk counts as lost
	began, until time.Duration
	awaited      bool // the batch's frame waits for it
}

// receipt tells a peer which chunks of a batch we lack.
type receipt struct {
	peer  int
	batch *batch
}

func (c *courier) find(hash uint64, size int) *batch {
	for _, b := range slices.Backward(c.batches) {
		if b.hash == hash && len(b.data) == size {
			return b
		}
	}
	return nil
}

// keep stores a batch of our own. If a whole one like it is stored already, it returns that.
func (c *courier) keep(b *batch, frame int) *batch {
	if same := c.find(b.hash, len(b.data)); same != nil && same.missing == 0 {
		b = same
	} else {
		c.batches = append(c.batches, b)
	}
	b.used = true
	b.frame = max(b.frame, frame)
	return b
}

// expect returns the batch that a peer names, and makes an empty one if it is new.
func (c *courier) expect(peer int, hash uint64, size, frame int) *batch {
	if b := c.find(hash, size); b != nil {
		b.frame = max(b.frame, frame)
		return b
	}
	loose := func(b *batch) bool { return b.source == peer && !b.used }
	if count(c.batches, loose) >= maxLoose {
		oldest := slices.IndexFunc(c.batches, loose)
		c.batches = slices.Delete(c.batches, oldest, oldest+1)
	}
	b := &batch{data: make([]byte, size), hash: hash, source: peer, frame: frame}
	b.missing = b.allChunks()
	c.batches = append(c.batches, b)
	return b
}

func count[T any](list []T, matches func(T) bool) (n int) {
	for _, item := range list {
		if matches(item) {
			n++
		}
	}
	return n
}

// fill stores a chunk, and reports whether that has made the batch whole.
func (b *batch) fill(i int, chunk []byte) bool {
	if b.missing>>i&1 == 0 {
		return false
	}
	copy(b.chunk(i), chunk)
	b.missing &^= 1 << i
	if b.missing == 0 && xxhash.Sum64(b.data) != b.hash {
		b.missing = b.allChunks()
	}
	return b.missing == 0
}

func (c *courier) owe(r receipt) {
	if !slices.Contains(c.receipts, r) && count(c.receipts, func(other receipt) bool { return other.peer == r.peer }) < maxLoose {
		c.receipts = append(c.receipts, r)
	}
}

// delivery returns that of a batch to a peer, or nil.
func (c *courier) delivery(peer int, b *batch) *delivery {
	for _, d := range c.deliveries {
		if d.peer == peer && d.batch == b {
			return d
		}
	}
	return nil
}

// deliver begins to send a peer chunks of a whole batch, and reports whether it has. It does not if it is doing so
// already, or the peer has so many under way. The batch that is needed first goes first.
func (c *courier) deliver(now time.Duration, peer int, b *batch, missing uint64, most int) bool {
	if c.delivery(peer, b) != nil || count(c.deliveries, func(d *delivery) bool { return d.peer == peer }) >= most {
		return false
	}
	c.deliveries = append(c.deliveries, &delivery{peer: peer, batch: b, missing: missing, began: now, until: now + deliveryPatience})
	slices.SortStableFunc(c.deliveries, func(x, y *delivery) int { return x.batch.frame - y.batch.frame })
	return true
}

// progress renews the patience with a peer that a chunk has reached, also for the batches that wait their turn.
func (c *courier) progress(now time.Duration, peer int) {
	for _, d := range c.deliveries {
		if d.peer == peer {
			d.until = min(now+deliveryPatience, d.began+maxDelivery)
		}
	}
}

// sendAhead sends a batch that is new here to those who will have its input from us.
func (c *courier) sendAhead(now time.Duration, b *batch, source int) {
	for _, r := range c.remotes {
		var ours bool
		switch {
		case r.peer == source:
		case !r.present:
			ours = c.hosting() && r.known && now-r.heard < feedFor && c.ledger.settled-r.settled < 2*c.rules.TickRate
		case source == c.self:
			ours = r == c.host || c.hosting() || c.meshed()
		default:
			ours = c.hosting() && c.hostPaces()
		}
		if ours && c.deliver(now, r.peer, b, b.allChunks(), maxUnasked) && r.present {
			c.delivery(r.peer, b).awaited = true
			b.awaited++
		}
	}
}

// carry sends the receipts and chunks that are due, and forgets what is of no more use.
func (c *courier) carry(now time.Duration, w *packetWriter) {
	if len(c.batches)+len(c.deliveries) == 0 {
		return
	}
	for _, r := range c.remotes {
		c.sendReceipts(w.to(c.match, r))
	}
	c.receipts = slices.Delete(c.receipts, 0, len(c.receipts))
	oldest := c.ledger.settled - len(c.ledger.final[0].slots)
	c.batches = slices.DeleteFunc(c.batches, func(b *batch) bool { return b.frame < oldest })
	c.deliveries = slices.DeleteFunc(c.deliveries, func(d *delivery) bool {
		r := c.remote(d.peer)
		over := d.missing == 0 || now > d.until || r == nil
		if d.awaited && (over || !r.present) {
			d.awaited = false
			d.batch.awaited--
		}
		return over
	})
	period := time.Second / time.Duration(c.rules.TickRate)
	c.free = max(c.free, now-max(chunkBurst, period))
	for _, r := range c.remotes { // those who are present come first
		c.sendChunks(now, r, w.to(c.match, r), period)
	}
}

func (c *courier) sendChunks(now time.Duration, r *remote, w *packetWriter, period time.Duration) {
	room := min(max(chunkWindow, int(chunkWindow*r.ping.Min()/windowRTT)), maxChunkWindow)
	every := chunkEvery
	if c.paced {
		room, every = pacedChunkWindow, pacedChunkEvery
	}
	for _, d := range c.deliveries {
		for i := 0; d.peer == r.peer && i < d.batch.chunks(); i++ {
			if d.missing>>i&1 != 0 && now < d.resend[i] {
				room--
			}
		}
	}
	for _, d := range c.deliveries {
		for i := 0; d.peer == r.peer && i < d.batch.chunks() && room > 0 && c.free <= now; i++ {
			if d.missing>>i&1 == 0 || now < d.resend[i] {
				continue
			}
			if !c.hasRoom(r.peer) {
				return
			}
			c.send(r.peer, w.chunkPacket(d.batch, i))
			wait := r.ping.Mean() * 3 / 2
			if d.resend[i] > 0 && bits.OnesCount64(d.missing) <= lastChunks {
				wait /= 4
			}
			d.resend[i] = now + wait + r.ping.Backlog() + 3*period
			c.free, room = c.free+every, room-1
		}
	}
}
