package transfer

import (
	"errors"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/conduit"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/event"
)

// Phase is how far a Download has come.
type Phase uint8

// The phases, in their order.
const (
	Idle Phase = iota
	Requested
	Receiving
	Complete
	Taken
)

// ErrBadChunk is the error that is the donor's fault.
var ErrBadChunk = errors.New("a piece of a state that is too large, or corrupt")

// Download is the one state that we are getting.
type Download struct {
	Room   *roster.Copy
	Out    *control.Sender
	Paths  Paths
	Events *event.Queue

	Phase  Phase
	Donor  wire.ID
	Header control.Header // from Receiving on

	number    uint32
	base      *base // from the time that the game has lent one
	borrowing bool
	state     []byte
	progress  time.Duration
	reported  int // bytes of the state, at that time

	carriage   *carriage // while it is UnderWay
	arrived    int       // bytes on it since the last progress
	due        bool      // it has something to unpack or acknowledge
	nextUnpack time.Duration
}

// Prepare borrows our game's earlier state, if it has one, and reports whether that is ready for a Request.
func (d *Download) Prepare(session interface{ Lend() bool }) (ready bool) {
	if d.base == nil && !d.borrowing {
		d.borrowing = session.Lend()
	}
	return !d.borrowing && !d.cutting()
}

// Shared takes a state that the game has shared, which will do for a base whoever has asked for it. It reports
// whether Prepare was waiting for one.
func (d *Download) Shared(state []byte) (awaited bool) {
	if !d.borrowing {
		return false
	}
	d.borrowing, d.base = false, newBase(state)
	d.base.cut()
	return true
}

func (d *Download) cutting() bool { return d.base != nil && len(d.base.rest) > 0 }

// Request asks a donor for a state.
func (d *Download) Request(now time.Duration, donor wire.ID, want control.Want) {
	d.number++
	d.Phase, d.Donor, d.progress, want.Transfer = Requested, donor, now, d.number
	d.carriage = newCarriage(d.Paths, donor, toDonor, d.number)
	d.arrived = 0
	if d.base == nil {
		d.base = &base{}
	}
	want.Base = d.base.Base
	d.Out.Post(donor, control.Message{Want: &want})
}

// Cancel makes it Idle. What is still on its way is ignored.
func (d *Download) Cancel() {
	d.Phase, d.state, d.carriage, d.base, d.borrowing = Idle, nil, nil, nil, false
}

// UnderWay reports whether we are waiting for the donor.
func (d *Download) UnderWay() bool { return d.Phase == Requested || d.Phase == Receiving }

// Stalled reports whether that is in vain.
func (d *Download) Stalled(now time.Duration) bool {
	return d.UnderWay() && (now-d.progress > Patience || d.Room.Other(d.Donor) == nil)
}

// Expects reports whether a header answers our request.
func (d *Download) Expects(from wire.ID, h control.Header) bool {
	return d.Phase == Requested && from == d.Donor && h.Transfer == d.number
}

// Begin accepts such a header, of at most MaxState, and reports whether the state is complete.
func (d *Download) Begin(now time.Duration, h control.Header) (complete bool) {
	d.Phase, d.Header, d.state, d.due = Receiving, h, []byte{}, true
	return d.progressed(now, h.Size == 0)
}

// Receive takes a packet of the donor's. It may come before the header.
func (d *Download) Receive(now time.Duration, from wire.ID, p Packet) error {
	if !d.UnderWay() || from != d.Donor || p.transfer != d.number {
		return nil
	}
	d.due = true
	d.arrived += len(p.body)
	_, err := d.carriage.Receive(now, p.body)
	if errors.Is(err, conduit.ErrExcessive) {
		return ErrBadChunk
	}
	return err
}

// Deadline is when Unpack is next due.
func (d *Download) Deadline() time.Duration {
	if d.due && d.UnderWay() || d.cutting() {
		return d.nextUnpack
	}
	return clock.Never
}

// Unpack adds the chunks that have come to the state, acknowledges them, and reports whether that is complete.
// A chunk that spoils the download cancels it. Before the Request, it works through the base.
func (d *Download) Unpack(now time.Duration) (complete bool, err error) {
	if d.cutting() {
		d.base.cut()
		d.nextUnpack = now + sendEvery
		return false, nil
	}
	d.due, d.nextUnpack = false, now+ackEvery
	for stop := len(d.state) + batchSize; d.Phase == Receiving && len(d.state) < d.Header.Size; {
		chunk, ok := d.carriage.Peek(conduit.Ordered)
		if !ok {
			break
		}
		if len(d.state) >= stop {
			d.due, d.nextUnpack = true, now+sendEvery
			break
		}
		plain, err := unpack(chunk, d.base.blocks, d.space())
		if err != nil {
			d.Cancel()
			return false, err
		}
		d.state = append(d.state, plain...)
		d.carriage.Pop(conduit.Ordered)
	}
	d.carriage.flush(now)
	since := now - d.progress
	news := len(d.state) > d.reported && since >= reportEvery || d.arrived >= leastProgress && since >= time.Second
	return d.Phase == Receiving && (news || len(d.state) == d.Header.Size) && d.progressed(now, true), nil
}

// space returns where the next chunk goes. A header alone costs nothing: the buffer grows as the state comes,
// eightfold, so that it never takes more than an eighth beyond its size.
func (d *Download) space() []byte {
	have := len(d.state)
	need := min(have+chunkSize, d.Header.Size)
	if cap(d.state) < need {
		size := d.Header.Size
		for size/8 >= need {
			size /= 8
		}
		d.state = append(make([]byte, 0, size), d.state...)
	}
	return d.state[have:have:need]
}

func (d *Download) progressed(now time.Duration, acknowledge bool) (complete bool) {
	d.progress = now
	d.arrived = 0
	d.reported = len(d.state)
	d.Events.Add(event.Event{Type: event.Transfer, Done: len(d.state), Total: d.Header.Size}.About(d.Room.Self.Peer))
	if acknowledge {
		d.Out.Post(d.Donor, control.Message{Got: &control.Got{Transfer: d.number, Bytes: len(d.state)}})
	}
	if len(d.state) == d.Header.Size {
		d.Phase, d.carriage, d.base = Complete, nil, nil
	}
	return d.Phase == Complete
}

// Take hands over a state that is Complete.
func (d *Download) Take() (state []byte) {
	state, d.state, d.Phase = d.state, nil, Taken
	return state
}
