package conduit

import "slices"

// maxPartial is how many unreliable messages may be incomplete at once. They are sent one after another, so there is
// more than one only after loss or reordering.
const maxPartial = 4

type incoming struct {
	number       uint64
	size, stored int
	missing      int // pieces
	have         []bool
	data         []byte
	done         bool // popped, or found corrupt
}

func newIncoming(k *chunk) *incoming {
	n := pieces(k.stored)
	return &incoming{number: k.number, size: k.size, stored: k.stored, missing: n, have: make([]bool, n), data: make([]byte, k.stored)}
}

// add reports whether a piece was the last one missing. If there is an error as
// well, the message is done.
func (m *incoming) add(k *chunk) (whole bool, err error) {
	if k.size != m.size || k.stored != m.stored {
		return false, errPiece
	}
	if m.have[k.index] {
		return false, nil
	}
	m.have[k.index] = true
	copy(m.data[k.index*pieceSize:], k.piece)
	m.missing--
	if m.missing == 0 && m.stored < m.size {
		m.data, err = inflate(m.data, m.size)
		m.done = err != nil
	}
	return m.missing == 0, err
}

type inLane struct {
	taken     uint64               // every message up to here is done
	messages  map[uint64]*incoming // those after it
	released  uint64               // on an ordered lane, the last to have been made ready
	ready     deque[*incoming]
	creditDue bool
}

// inbox holds messages from their first piece until Pop.
type inbox struct {
	lanes   [lanes]inLane
	partial []*incoming // on Unreliable, oldest first
	held    usage
}

// Peek returns a lane's next message, whose bytes the caller may keep.
func (c *Conduit) Peek(lane Lane) ([]byte, bool) {
	if ready := &c.in.lanes[lane].ready; ready.len > 0 {
		return (*ready.at(0)).data, true
	}
	return nil, false
}

// Pop discards the message that Peek returns, and makes room for the sender.
func (c *Conduit) Pop(lane Lane) { c.in.pop(lane) }

func (b *inbox) pop(lane Lane) {
	l := &b.lanes[lane]
	if l.ready.len == 0 {
		return
	}
	m := l.ready.pop()
	m.data, m.done = nil, true
	if lane == Unreliable {
		b.held.refund(lane, m.size)
	} else {
		b.sweep(lane)
	}
}

// sweep frees the oldest messages of a reliable lane as far as they are done, and owes the sender a credit.
func (b *inbox) sweep(lane Lane) {
	l := &b.lanes[lane]
	for m := l.messages[l.taken+1]; m != nil && m.done; m = l.messages[l.taken+1] {
		delete(l.messages, m.number)
		b.held.refund(lane, m.size)
		l.taken, l.creditDue = m.number, true
	}
}

func (b *inbox) takeReliable(k *chunk) error {
	l := &b.lanes[k.lane]
	if k.number <= l.taken {
		return nil
	}
	m := l.messages[k.number]
	if m == nil {
		// The sender stops counting an unreliable message once it is sent, so those must make room.
		for !b.held.admits(k.lane, k.size) {
			if k.lane == Structure || !b.evict() {
				return errOverrun
			}
		}
		if l.messages == nil {
			l.messages = make(map[uint64]*incoming)
		}
		m = newIncoming(k)
		l.messages[k.number] = m
		b.held.charge(k.lane, k.size)
	}
	whole, err := m.add(k)
	if !whole {
		return err
	}
	if k.lane == Reliable {
		l.release(m)
	} else {
		for m = l.messages[l.released+1]; m != nil && m.missing == 0; m = l.messages[l.released+1] {
			l.released++
			l.release(m)
		}
	}
	b.sweep(k.lane)
	return err
}

func (l *inLane) release(m *incoming) {
	if !m.done {
		l.ready.push(m)
	}
}

func (b *inbox) takeUnreliable(k *chunk) error {
	i := slices.IndexFunc(b.partial, func(m *incoming) bool { return m.number == k.number })
	if i < 0 {
		for len(b.partial) > 0 && (len(b.partial) == maxPartial || !b.held.admits(Unreliable, k.size)) {
			b.evict()
		}
		if !b.held.admits(Unreliable, k.size) {
			return nil
		}
		i = len(b.partial)
		b.partial = append(b.partial, newIncoming(k))
		b.held.charge(Unreliable, k.size)
	}
	m := b.partial[i]
	whole, err := m.add(k)
	if whole {
		b.partial = slices.Delete(b.partial, i, i+1)
		b.lanes[Unreliable].release(m)
		if m.done {
			b.held.refund(Unreliable, m.size)
		}
	}
	return err
}

// evict drops an unreliable message, incomplete ones first, if there is any.
func (b *inbox) evict() bool {
	switch {
	case len(b.partial) > 0:
		b.held.refund(Unreliable, b.partial[0].size)
		b.partial = slices.Delete(b.partial, 0, 1)
	case b.lanes[Unreliable].ready.len > 0:
		b.pop(Unreliable)
	default:
		return false
	}
	return true
}
