package rollback

import (
	"math"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/delta"
	"github.com/tandem/tandem/internal/wire"
)

// inbound reads the others' packets.
type inbound struct {
	*match
	schedule *schedule
	courier  *courier

	scratch [MaxInput]byte // for an input that is being read
}

// arrival is a packet being read.
type arrival struct {
	wire.BitReader
	now     time.Duration
	from    *remote
	version int
	base    int
	run     run // the last that was read
	hasRun  bool
	// unsure says that a failure from here on need not be the sender's fault.
	unsure bool
	// counting says that the sender knows when the match starts. countdown is zero once it has begun.
	counting  bool
	countdown time.Duration
}

// Receive takes a packet from another peer. It keeps no reference to it. It returns ErrMalformed only
// for what no Session sends, whatever third peers have told it. A packet that is stale, or whose
// meaning is in doubt, is dropped without an error.
func (s *Session) Receive(now time.Duration, peer int, packet []byte) error {
	return s.inbound.receive(now, peer, packet)
}

func (rx *inbound) receive(now time.Duration, peer int, packet []byte) error {
	in := arrival{BitReader: wire.ReadBits(packet), now: now, from: rx.remote(peer)}
	in.version = in.Uint(2)
	in.base = rx.ledger.settled + int(int16(uint16(in.Bits(16))-uint16(rx.ledger.settled)))
	switch {
	case in.from == nil || in.Failed():
		return ErrMalformed
	case in.version < rx.view.Barrier || rx.Blank():
		return nil
	case rx.tickOnly:
		return rx.receiveTick(&in)
	case in.base < 0: // its 16 bits have wrapped
		return nil
	case rx.beyondHorizon(&in):
		return ErrMalformed
	}
	if in.Bool() {
		rx.readHeader(&in)
	}
	whole := true
	for whole && in.Bool() {
		whole = rx.readRun(&in)
	}
	rx.ledger.tally()
	switch {
	case in.Failed() && !in.unsure:
		return ErrMalformed
	case !in.Failed() && (!whole || in.Done()):
		in.from.heard = now
	}
	return nil
}

// beyondHorizon reports whether a guest claims to have settled frames that we, its host, have let nobody settle.
func (rx *inbound) beyondHorizon(in *arrival) bool {
	furthest := max(rx.horizon, rx.ledger.settled) + maxAhead + finalHistory
	return rx.hosting() && in.from.present && in.version == rx.view.Version && in.base > furthest
}

// doubt gives up on a packet for a number that its sender may have had from another peer.
func (in *arrival) doubt() {
	in.unsure = in.unsure || !in.Failed()
	in.Fail()
}

// fromHost reports whether a packet is the host's, under a view that we have.
func (rx *inbound) fromHost(in *arrival) bool {
	return in.from == rx.host && in.version <= rx.view.Version && !rx.frozen
}

func (rx *inbound) readHeader(in *arrival) {
	r := in.from
	var bare, lost, gap, wantsOwn bool
	var burst int
	if in.Bool() {
		bare = in.Bool()
		lost = in.Bool()
		gap = in.Bool()
		wantsOwn = in.Bool()
		burst = in.Uint(0)
	}
	numbered, serial := in.Bool(), uint32(0)
	if numbered {
		serial = in.Bits(serialBits)
	}
	if r == rx.host && !in.Failed() {
		rx.losses.note(in.now, serial, numbered)
	}
	acks, acked := in.Bool(), 0
	if acks {
		acked = in.base + in.Int(0)
	}
	if in.Failed() {
		return
	}
	if in.base > r.settled || !r.known {
		r.advanced = in.now
	}
	r.known, r.settled, r.bare = true, in.base, bare
	r.version = in.version
	r.gap = gap
	r.wantsOwn = wantsOwn
	r.burst = min(burst, longestBurst)
	if in.version >= rx.lastSeated() {
		r.acks, r.acked = acks, acked
		if acks && r == rx.host && rx.Served() {
			rx.schedule.pursuit.Report(in.now, acked < in.base, &r.ping.RTT)
		}
	}
	// Until the host has heard where we follow from, it may speak of where we were.
	if lost && rx.fromHost(in) && !rx.present && in.now-rx.transfer.began > 2*r.ping.Mean()+feedFor {
		rx.Unload()
	}

	rx.schedule.read(in)
	if in.Bool() {
		if horizon := in.base + in.Int(5); !in.Failed() && rx.fromHost(in) {
			rx.horizon = max(rx.horizon, horizon)
		}
	}
	if in.Bool() {
		r.readTiming(in)
		if in.Bool() {
			if behind := in.Uint(3); !in.Failed() && rx.fromHost(in) && behind < maxBacklog {
				rx.hostStable = in.base - behind
			}
		}
	}
	rx.schedule.followCountdown(in)
	// After a barrier that we have yet to hear of, its frames need not be ours.
	current := in.version <= rx.view.Version && in.version >= rx.view.Audited && rx.Loaded()
	r.check.readDigest(&in.BitReader, &rx.audit, in.base, current)
	if frame, found := r.check.readDetail(&in.BitReader, &rx.audit, in.base, current); found {
		rx.desyncs = append(rx.desyncs, Desync{Peer: r.peer, Frame: frame})
	}
}

func (r *remote) readTiming(in *arrival) {
	if stamp := clock.Stamp(in.Bits(16)); !in.Failed() {
		r.ping.Heard(in.now, stamp)
	}
	if in.Bool() {
		if echo := clock.Stamp(in.Bits(16)); !in.Failed() {
			r.ping.Echoed(in.now, echo)
		}
	}
	if in.Bool() {
		if gap := float64(in.Int(7)) * gapUnit; !in.Failed() && math.Abs(gap) <= history {
			r.lead.Report(gap)
		}
	}
}

// readRun reads one seat's inputs. It returns false if the rest of the packet
// cannot be read, as when the packet with the inputs before these was lost.
func (rx *inbound) readRun(in *arrival) bool {
	if in.hasRun && in.Bool() {
		in.run = in.run.next()
	} else {
		in.run = run{final: in.Bool(), alone: in.Bool(), seat: in.Uint(0), first: in.base + in.Int(2), count: in.Uint(3)}
		in.hasRun = true
	}
	final, alone, seat, first, count := in.run.final, in.run.alone, in.run.seat, in.run.first, in.run.count
	if in.Failed() || seat >= len(rx.ledger.final) || count > history || first-in.base > maxBacklog || !final && rx.usurps(in, seat) {
		in.Fail()
		return false
	}
	if first < 0 {
		in.doubt()
		return false
	}
	if count == 0 {
		return rx.readRecord(in)
	}
	l, wanted := rx.openRing(in, first+count)
	// A run may be read against inputs of ours, of which a player can have given its sender another version.
	in.unsure = in.unsure || !alone || wanted && first < l.next
	input := rx.scratch[:0]
	if !alone {
		if !wanted || !l.has(first-1) {
			return false
		}
		input = append(input, l.at(first-1)...)
	}
	end := first + count
	if final && !alone && in.Bool() {
		return readMasked(in, l, input, first, end)
	}
	// Most of a run repeats what we have.
	if known := min(l.next, end); wanted && known > first && l.has(known-1) {
		delta.Skip(&in.BitReader, len(input), known-first)
		first = known
		input = append(input[:0], l.at(known-1)...)
	}
	for f := first; f < end; f++ {
		input = delta.Read(&in.BitReader, input)
		if in.Failed() {
			return false
		}
		if wanted && f == l.next {
			l.push(input)
		}
	}
	return !in.Failed()
}

// readMasked reads frames under one mask, given the input before them.
func readMasked(in *arrival, l *ring, input []byte, first, end int) bool {
	if len(input) > delta.MaxMasked {
		in.Fail()
		return false
	}
	mask := in.Bits(uint(len(input)))
	for f := first; f < end; f++ {
		delta.ReadMasked(&in.BitReader, mask, input)
		if in.Failed() {
			return false
		}
		if f == l.next {
			l.push(input)
		}
	}
	return !in.Failed()
}

// usurps reports whether a packet's sender knows that another peer gives a seat's inputs.
func (rx *inbound) usurps(in *arrival, seat int) bool {
	held := rx.ledger.eras[len(rx.ledger.eras)-1].Seats[seat]
	return in.version == rx.view.Version && held.State == Present && held.Source != in.from.peer
}

// openRing is ringFor for the run whose header has been read. It deals with a gap before that run.
func (rx *inbound) openRing(in *arrival, end int) (l *ring, wanted bool) {
	h := &in.run
	l, wanted = rx.ringFor(in, h.final, h.seat, end)
	switch {
	case !wanted || h.first <= l.next:
	case h.final:
		rx.losses.gapEnd = max(rx.losses.gapEnd, h.first)
	case h.alone:
		l.restart(h.first)
	}
	return l, wanted
}

// ringFor returns the ring that a run belongs to, and whether to take it.
func (rx *inbound) ringFor(in *arrival, final bool, seat, end int) (l *ring, wanted bool) {
	if final {
		trusted := rx.fromHost(in) || rx.collecting() && in.from.present && in.version <= rx.view.Version
		return &rx.ledger.final[seat], trusted && rx.ledger.makeRoom(end, rx.keepFrom())
	}
	given := &rx.ledger.tentative[seat]
	theirs := given.source == in.from.peer && given.seated >= 0 && in.version >= given.seated
	return &given.ring, theirs && end <= rx.ledger.settled+maxAhead
}
