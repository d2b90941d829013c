package rollback

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// A seat's commands travel in batches, which are numbered from 1. A batch is attached to one of the seat's
// inputs, and becomes final with it. A frame takes only the batch that follows the seat's last final one, so its sender
// can attach it again whenever it is in doubt, and it still takes effect once and in order.
const (
	// maxBatch holds the largest command, with its length.
	maxBatch = MaxCommand + binary.MaxVarintLen32
	// A batch of up to maxInline bytes is sent with its input, and repeated as often. A larger one goes ahead
	// in chunks, and the input names it by its hash.
	maxInline = 128
	chunkSize = 1024
	maxChunks = (maxBatch + chunkSize - 1) / chunkSize
)

// batch is commands of one seat, each after its length as a varint.
type batch struct {
	data []byte

	// The rest is for one that is not inline.
	hash    uint64
	missing uint64 // a bit for each chunk that has yet to come
	source  int    // the peer that first told us of it
	used    bool   // it has been attached to an input
	frame   int    // the last at which it was of use
	awaited int    // how many present peers are being sent it ahead of its frame
}

func newBatch(data []byte) *batch { return &batch{data: data, hash: xxhash.Sum64(data)} }

func (b *batch) inline() bool { return len(b.data) <= maxInline }

func (b *batch) chunks() int { return (len(b.data) + chunkSize - 1) / chunkSize }

func (b *batch) allChunks() uint64 { return 1<<b.chunks() - 1 }

func (b *batch) chunk(i int) []byte { return b.data[i*chunkSize : min((i+1)*chunkSize, len(b.data))] }

// appendCommands stops at a length that does not fit, which only altered code sends. Every peer stops there alike.
func (b *batch) appendCommands(list []Command, seat int) []Command {
	for rest := b.data; ; {
		size, n := binary.Uvarint(rest)
		if n <= 0 || size == 0 || size > uint64(min(len(rest)-n, MaxCommand)) {
			return list
		}
		end := n + int(size)
		list = append(list, Command{Seat: seat, Data: rest[n:end:end]})
		rest = rest[end:]
	}
}

// attachment is a batch on the input of a frame.
type attachment struct {
	frame, number int
	batch         *batch
}

// attachments are those of one ring, in the order of their frames.
type attachments struct {
	list   []attachment
	before int // the number of the last batch before those
	// unknown says that the ring has begun from a state, and that the host has yet to tell that number.
	unknown bool
}

// from returns those of this frame and later ones.
func (a *attachments) from(frame int) []attachment {
	if len(a.list) == 0 {
		return nil
	}
	i, _ := slices.BinarySearchFunc(a.list, frame, func(at attachment, frame int) int { return at.frame - frame })
	return a.list[i:]
}

// at returns a frame's batch, or nil.
func (a *attachments) at(frame int) *batch {
	if later := a.from(frame); len(later) > 0 && later[0].frame == frame {
		return later[0].batch
	}
	return nil
}

// last is the number of the last batch before a frame, or 0.
func (a *attachments) last(frame int) int {
	if earlier := len(a.list) - len(a.from(frame)); earlier > 0 {
		return a.list[earlier-1].number
	}
	return a.before
}

// learn takes the number of the last batch before the list, unless that is known.
func (a *attachments) learn(number int) {
	if a.unknown {
		a.before, a.unknown = number, false
	}
}

// numbered reports whether we know each seat's last batch, as we must to settle a frame by ourselves.
func (l *ledger) numbered() bool {
	for seat := range l.final {
		if l.final[seat].attached.unknown {
			return false
		}
	}
	return true
}

// cut forgets those of this frame and later ones.
func (a *attachments) cut(frame int) {
	a.list = slices.Delete(a.list, len(a.list)-len(a.from(frame)), len(a.list))
}

// attach puts a batch on the newest input, and forgets those whose inputs have gone.
func (r *ring) attach(number int, b *batch) {
	a := &r.attached
	a.learn(number - 1)
	for len(a.list) > 0 && !r.has(a.list[0].frame) {
		a.before, a.list[0] = a.list[0].number, attachment{}
		a.list = a.list[1:]
	}
	a.list = append(a.list, attachment{r.next - 1, number, b})
	b.used = true
	b.frame = max(b.frame, r.next-1)
}

// settleBatch gives a present seat's newest final input the seat's next batch, if that is due. A serving host also takes
// one that came late, and lets a large one wait until it has passed it on.
func (l *ledger) settleBatch(seat int, era *Era) {
	given, final := &l.tentative[seat], &l.final[seat]
	if len(given.attached.list) == 0 || given.seated != era.Seats[seat].Seated {
		return
	}
	frame, next := final.next-1, final.attached.last(final.next)+1
	for _, a := range slices.Backward(given.attached.list) {
		switch {
		case a.number < next:
			return
		case a.number > next:
		case era.Served && a.frame <= frame && a.batch.awaited == 0, !era.Served && a.frame == frame:
			final.attach(next, a.batch)
			return
		}
	}
}

// batch returns what a seat's commands in a frame are known to be, which is nil until the frame is settled.
func (l *ledger) batch(seat, frame int) *batch {
	if frame >= l.settled {
		return nil
	}
	return l.final[seat].attached.at(frame)
}
