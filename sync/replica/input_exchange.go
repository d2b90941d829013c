package replica

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/delta"
	"github.com/tandem/tandem/internal/wire"
)

// Inputs travel in a preface, before the tick's first packet or alone, and under no budget. It has
// its length in 3 bytes, a 0 where no conduit's packet has one, and then in bits:
//
//	tick 31, stamp 16, 1 if an echo of 16 follows
//	1 if we are getting the receiver's inputs: the newest Int(4) from tick, 1 if any has come late,
//	    and Uint(3) back from tick: up to there, the receiver has every change to our entities
//	1 if we want such answers though we give it no inputs
//	1 if ours follow: the first Int(4) from tick, how many Uint(2), and for each:
//	    the change of lag Int(1), 1 if a new number of seats Uint(0) follows, and each seat's delta
const (
	prefaceHeader = 4
	maxInputBits  = (MaxPacket - 60) * 8
	// maxRun is the most ticks in one preface. Older ones are of no use to the owner by then.
	maxRun = 128
	// An owner answers a peer for answerFor after its inputs. A predictor that sends it none asks.
	answerFor, askEvery = time.Second, 100 * time.Millisecond
)

const tooManyInputs = "more inputs than a packet may hold"

// exchange is the state of the inputs that we send to one peer, and get from it.
type exchange struct {
	inputs    inputs
	listening time.Duration // until when we answer them
	predicted bool          // we have predicted one of its entities since we last asked
	asked     time.Duration
	late      bool // one of its inputs has come late since our last answer
	ping      clock.Ping
	pursuit   clock.Pursuit
	acked     int // the newest of our inputs that it has
	backlog   int // the newest of ours that we have sent it reliably
	settled   int // we have every change to its entities up to here
	controls  bool
	counted   uint32 // link.applied, when controls was last worked out
}

func (x *exchange) wantAnswers() { x.predicted = true }

// preface returns the bits of this tick's preface for a peer, or nil if none is needed. It is valid until the next call.
func (ct *controls) preface(now time.Duration, l *link) []byte {
	sends := ct.given.newest > max(l.acked, ct.ahead-maxRun) && (ct.options.ShareInputs || l.Number == ct.peers.host || l.controlled())
	answers, asks := now < l.listening, l.predicted && !sends && now-l.asked >= askEvery
	if !sends && !answers && !asks {
		return nil
	}
	out := &ct.writer
	out.Reset()
	out.Bits(uint32(ct.clock.tick), 31)
	out.Bits(uint32(clock.StampAt(now)), 16)
	if echo, ok := l.ping.Echo(now); out.Bool(ok) {
		out.Bits(uint32(echo), 16)
	}
	if out.Bool(answers) {
		out.Int(max(l.inputs.newest-ct.clock.tick, -inputHistory), 4)
		out.Bool(l.late)
		out.Uint(min(ct.clock.tick-ct.outbox.settledFor(l), inputHistory), 3)
		l.late = false
	}
	if out.Bool(asks) {
		l.predicted, l.asked = false, now
	}
	if out.Bool(sends) {
		ct.writeRun(out, l.acked)
	}
	return out.Finish()
}

// writeRun writes as many of our newest inputs as are unacknowledged, and fit.
func (ct *controls) writeRun(out *wire.BitWriter, acked int) {
	h := &ct.given
	first, size := h.newest, 0
	for first > max(acked+1, h.newest-maxRun+1) && h.slot(first-1).tick == first-1 {
		size += inputBits(h.slot(first-1), h.slot(first))
		if size+inputBits(&input{}, h.slot(first-1)) > maxInputBits {
			break
		}
		first--
	}
	ct.writeInputs(out, first, h.newest)
}

// writeInputs writes a run of ours.
func (ct *controls) writeInputs(out *wire.BitWriter, first, last int) {
	out.Int(max(first-ct.clock.tick, -inputHistory), 4)
	out.Uint(last-first, 2)
	for tick, before := first, (&input{}); tick <= last; tick++ {
		in := ct.given.slot(tick)
		out.Int(in.lag-before.lag, 1)
		if out.Bool(len(in.seats) != len(before.seats)) {
			out.Uint(len(in.seats), 0)
		}
		for i, seat := range in.seats {
			delta.Write(out, before.seat(i), seat)
		}
		before = in
	}
}

func (in *input) seat(i int) []byte {
	if i < len(in.seats) {
		return in.seats[i]
	}
	return nil
}

func inputBits(before, in *input) int {
	size := 48
	for i, seat := range in.seats {
		size += delta.Bound(before.seat(i), seat)
	}
	return size
}

// receiveInputs takes a packet's preface, if it has one, and returns the rest.
func (ct *controls) receiveInputs(l *link, packet []byte) (rest []byte, ok bool) {
	if len(packet) < prefaceHeader || packet[prefaceHeader-1] != 0 {
		return packet, len(packet) > 0
	}
	size := int(binary.LittleEndian.Uint32(packet))
	packet = packet[prefaceHeader:]
	if size > len(packet) || !ct.takePreface(l, wire.ReadBits(packet[:size])) {
		return nil, false
	}
	return packet[size:], true
}

func (ct *controls) takePreface(l *link, in wire.BitReader) bool {
	now := ct.clock.arrived
	tick := int(in.Bits(31))
	stamp := clock.Stamp(in.Bits(16))
	echoes, echo := in.Bool(), clock.Stamp(0)
	if echoes {
		echo = clock.Stamp(in.Bits(16))
	}
	answers := in.Bool()
	acked := 0
	late := false
	unsettled := 0
	if answers {
		acked = tick + in.Int(4)
		late = in.Bool()
		unsettled = in.Uint(3)
	}
	if in.Failed() || tick == 0 || !ct.peers.plausibleTick(l, tick) {
		return false
	}
	if tick > l.tick {
		l.timeline.observe(ct.clock, tick)
	}
	ct.clock.noteTick(l, tick)
	l.ping.Heard(now, stamp)
	if echoes {
		l.ping.Echoed(now, echo)
	}
	l.pursuit.Observe(now, float64(tick))
	if answers {
		l.pursuit.Report(now, late, &l.ping.RTT)
		l.acked = max(l.acked, min(acked, ct.given.newest))
		if unsettled < inputHistory {
			l.settled = max(l.settled, tick-unsettled)
		}
	}
	asks, sends := in.Bool(), in.Bool()
	if asks || sends {
		l.listening = now + answerFor
	}
	if sends {
		ct.readRun(l, &in, tick, l.inputs.newest > 0)
	}
	return !in.Failed() && in.Done()
}

// readRun takes what writeInputs wrote. See takeInput for due.
func (ct *controls) readRun(l *link, in *wire.BitReader, tick int, due bool) {
	first, count := tick+in.Int(4), in.Uint(2)+1
	if count > maxRun {
		ct.peers.blame(l, tooManyInputs)
		in.Fail()
	}
	seats, lag := ct.reading[:0], 0
	for t := first; t < first+count && !in.Failed(); t++ {
		lag += in.Int(1)
		if in.Bool() {
			n := in.Uint(0)
			if n > maxSeats {
				ct.peers.blame(l, tooManyInputs)
				in.Fail()
				return
			}
			for i := len(seats); i < n; i++ {
				seats = seats[:i+1]
				if seats[i] == nil {
					seats[i] = make([]byte, delta.MaxInput)
				}
				seats[i] = seats[i][:0]
			}
			seats = seats[:n]
		}
		total := 0
		for i := range seats {
			seats[i] = delta.Read(in, seats[i])
			total += len(seats[i])
		}
		if total > MaxInputs && !in.Failed() {
			ct.peers.blame(l, tooManyInputs)
			in.Fail()
		}
		if !in.Failed() {
			l.late = ct.takeInput(&l.inputs, t, lag, seats, due) || l.late
		}
	}
}

// Nobody steps an entity between the last state of an owner that is lost, or leaves, and the award to
// the next. Its controller still has the inputs of those ticks, and sends them to whoever may be next.
// The new owner then steps the entity through them.

// maxCatchUp is the most ticks that this makes up for.
const maxCatchUp = inputHistory / 2

// strand notes that an entity's owner will step it no more.
func (ct *controls) strand(e *entity) {
	if e.controller == ct.peers.self.Number && e.group.Terms != 0 && !e.changing().stranded {
		e.stranded = true
		ct.stranded = append(ct.stranded, e)
	}
}

// reviewStranded forgets the entities that have an owner again, and finds the oldest input that the
// next owners of the others need.
func (ct *controls) reviewStranded() {
	ct.neededFrom = ct.given.newest + 1
	ct.stranded = slices.DeleteFunc(ct.stranded, func(e *entity) bool {
		if ct.store.byID[e.id] != e || e.ours() || e.from != nil && !e.from.owner.leaving {
			e.stranded = false
			return true
		}
		ct.neededFrom = min(ct.neededFrom, max(e.group.confirmed()+1, ct.clock.tick-maxCatchUp+1, 1))
		return false
	})
}

// owesBacklog reports whether a peer may become the next owner, and lacks inputs for that.
func (ct *controls) owesBacklog(l *link) bool {
	return max(ct.neededFrom, l.backlog+1) <= ct.given.newest && !l.leaving && ct.peers.isPresent(l.Number)
}

func (ct *controls) writeBacklog(out *wire.BitWriter, l *link) {
	for ct.owesBacklog(l) && out.Len() < batchBits {
		first := max(ct.neededFrom, l.backlog+1)
		l.backlog = first
		if !ct.given.has(first) {
			continue
		}
		const most = 32 // of the largest inputs, these fill a batch
		for l.backlog < first+most-1 && ct.given.has(l.backlog+1) {
			l.backlog++
		}
		out.Uint(opInputs, 0)
		ct.writeInputs(out, first, l.backlog)
	}
}
