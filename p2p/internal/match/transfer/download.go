package transfer

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/klauspost/compress/zstd"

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

// The errors of Chunk. Only ErrBadChunk is the donor's fault.
var (
	ErrBadChunk  = errors.New("a piece of a state that is too large, or corrupt")
	ErrLostChunk = errors.New("a piece of a state is missing")
)

// Download is the one state that we are getting.
type Download struct {
	Room   *roster.Copy
	Out    *control.Sender
	Events *event.Queue

	Phase  Phase
	Donor  wire.ID
	Header control.Header // from Receiving on

	number   uint32
	state    []byte
	progress time.Duration
}

// Request asks a donor for a state.
func (d *Download) Request(now time.Duration, donor wire.ID, want control.Want) {
	d.number++
	d.Phase, d.Donor, d.progress, want.Transfer = Requested, donor, now, d.number
	d.Out.Post(donor, control.Message{Want: &want})
}

// Cancel makes it Idle. What is still on its way is ignored.
func (d *Download) Cancel() { d.Phase, d.state = Idle, nil }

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
	d.Phase, d.Header, d.state = Receiving, h, []byte{}
	return d.progressed(now, h.Size == 0)
}

// Chunk takes a message of the form control.Chunk, and reports whether it has completed the state. One that
// spoils the download cancels it.
func (d *Download) Chunk(now time.Duration, from wire.ID, body []byte) (complete bool, err error) {
	var h zstd.Header
	if len(body) < 4 || h.Decode(body[4:]) != nil || h.FrameContentSize > chunkSize || h.WindowSize > 2*chunkSize {
		return false, ErrBadChunk
	}
	if d.Phase != Receiving || from != d.Donor || binary.BigEndian.Uint32(body) != d.number {
		return false, nil
	}
	space := d.space()
	switch chunk, err := decoder().DecodeAll(body[4:], space); {
	case err != nil:
		d.Cancel()
		return false, ErrBadChunk
	case len(chunk) != cap(space): // a connection that is breaking may have lost one
		d.Cancel()
		return false, ErrLostChunk
	default:
		d.state = append(d.state, chunk...)
		return d.progressed(now, true), nil
	}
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
	d.Events.Add(event.Event{Type: event.Transfer, Done: len(d.state), Total: d.Header.Size}.About(d.Room.Self.Peer))
	if acknowledge {
		d.Out.Post(d.Donor, control.Message{Got: &control.Got{Transfer: d.number, Bytes: len(d.state)}})
	}
	if len(d.state) == d.Header.Size {
		d.Phase = Complete
	}
	return d.Phase == Complete
}

// Take hands over a state that is Complete.
func (d *Download) Take() (state []byte) {
	state, d.state, d.Phase = d.state, nil, Taken
	return state
}
