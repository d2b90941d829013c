package rollback

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"time"
)

// outbox holds the commands of one of our seats, until every present peer has settled them.
type outbox struct {
	queued [][]byte // not yet in a batch
	made   []*ownBatch
	// commands and bytes count both.
	commands, bytes int
	due             *ownBatch // goes on the next input
}

type ownBatch struct {
	*batch
	number, commands, bytes int
	frame                   int // of the last input that it was attached to, or -1
	sentAhead               bool
}

// SendCommand queues a copy of a command of one of our seats.
func (s *Session) SendCommand(seat int, data []byte) error {
	if err := within("size of a command", len(data), 1, MaxCommand); err != nil {
		return err
	}
	if seat < 0 || !s.own.Has(seat) {
		return fmt.Errorf("%w seat %d: this peer plays %v", ErrInvalid, seat, slices.Collect(s.own.All()))
	}
	if s.outboxes == nil {
		s.outboxes = make([]outbox, len(s.ledger.final))
	}
	box := &s.outboxes[seat]
	if box.commands >= maxQueuedCommands || box.bytes+len(data) > maxQueuedBytes {
		return fmt.Errorf("%w: seat %d has %d, of %d bytes, and the limits are %d and %d; send this one once some have been stepped",
			ErrBacklog, seat, box.commands, box.bytes, maxQueuedCommands, maxQueuedBytes)
	}
	box.queued = append(box.queued, bytes.Clone(data))
	box.commands++
	box.bytes += len(data)
	return nil
}

// PendingCommands is how many of ours some present peer may have yet to settle.
func (s *Session) PendingCommands() (n int) {
	for seat := range s.outboxes {
		n += s.outboxes[seat].commands
	}
	return n
}

// prepareCommands finds the batch, if any, that each of our seats' next input is to carry. Only one is under way at
// a time, and the commands that are sent meanwhile make up the next.
func (s *Session) prepareCommands(now time.Duration) {
	for seat := range s.outboxes {
		box, given, final := &s.outboxes[seat], &s.ledger.tentative[seat], &s.ledger.final[seat]
		box.due = nil
		settled := s.ledger.settled
		// The seat's last number is in doubt just after a load, and until the frames of its last player are settled.
		if box.commands == 0 || final.attached.unknown || settled < given.since {
			continue
		}
		box.forget(final.attached.last(min(s.Stable(), s.timeline.confirmed)))
		if !s.gives(given) {
			continue
		}
		next := box.next(final.attached.last(settled) + 1)
		if next == nil {
			continue
		}
		if !next.inline() {
			next.batch = s.courier.keep(next.batch, settled)
			if !next.sentAhead {
				s.courier.sendAhead(now, next.batch, s.self)
			}
			next.sentAhead = true
		}
		if next.awaited == 0 && next.frame < settled {
			box.due = next
		}
	}
}

// forget drops the batches up to a number.
func (box *outbox) forget(number int) {
	for len(box.made) > 0 && box.made[0].number <= number {
		box.commands -= box.made[0].commands
		box.bytes -= box.made[0].bytes
		box.made = slices.Delete(box.made, 0, 1)
	}
}

// next returns the batch that is to have a number, or nil. It is an earlier one if the frame in which we
// settled that has been undone.
func (box *outbox) next(number int) *ownBatch {
	if i := slices.IndexFunc(box.made, func(b *ownBatch) bool { return b.number >= number }); i >= 0 {
		box.made[i].number = number
		return box.made[i]
	}
	if len(box.queued) == 0 {
		return nil
	}
	next := &ownBatch{number: number, frame: -1}
	var data []byte
	for _, command := range box.queued {
		if len(data)+binary.MaxVarintLen32+len(command) > maxBatch {
			break
		}
		data = append(binary.AppendUvarint(data, uint64(len(command))), command...)
		next.commands++
		next.bytes += len(command)
	}
	next.batch = newBatch(data)
	box.queued = slices.Delete(box.queued, 0, next.commands)
	box.made = append(box.made, next)
	return next
}

// attachDue puts the batch that is due on the input that has just been given.
func (box *outbox) attachDue(inputs *ring) {
	if box.due != nil {
		inputs.attach(box.due.number, box.due.batch)
		box.due.frame, box.due = inputs.next-1, nil
	}
}
