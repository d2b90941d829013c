package path

import (
	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/wire"
)

// A frame is what a seal covers:
//
//	[1 flags][a probe, if flagged][a channel's payload, or a control message]
//
// From its low end, flags has three bits of channel, three for the routes that
// the sender has lately heard on, flagProbe and flagControl. A control message has
// no channel, so with one, flagControl marks a payload that asks for a receipt.
const (
	channelMask = 7
	heardShift  = 3
	heardMask   = 7
	flagProbe   = 1 << 6
	flagControl = 1 << 7
)

// A probe: [1 flags][2 stamp][2 echo][2 payloads sent]. From its low end, flags
// has two bits of route, probeEchoes, probeIdle, two bits for the routes that the
// sender avoids, probeAudit and probeAnswers.
const (
	probeSize       = 7
	probeRouteMask  = 3
	probeEchoes     = 1 << 2
	probeIdle       = 1 << 3
	probeAvoidShift = 4
	probeAvoidMask  = 3
	probeAudit      = 1 << 6
	probeAnswers    = 1 << 7
)

// Control messages. An empty one carries a probe that has nothing to ride on, or
// opens a hole.
const (
	opPunch       byte = iota + 1 // [8 token][2 stamp]
	opPunched                     // the same, sent back to where the punch came from
	opAddresses                   // [1 facts][18 address]..., at most maxAddresses
	opScan                        // the sender's pool is open
	opSimOpen                     // [1 number of the try][2 public port][2 milliseconds until the start, or 0]
	opForward                     // [4 destination][a sealed datagram, or a piece], to the host
	opForwarded                   // [4 sender][the same], from the host
	opLossy                       // the sender loses over a tenth of our payloads
	opMark                        // asks for a receipt, in place of a marked payload
	opReceipt                     // [2 low bytes of the marked packet's counter][2 payloads received so far]
	opGroupKey                    // [4 epoch][16 key], which seals the sender's multicast
	opHasKey                      // [4 epoch of the receiver's newest group key that the sender has]
	opGetsCopies                  // the same, and the node's copies arrive
	opDescription                 // [2 attempt][an rtc.Description], between two browsers

	punchSize   = 1 + 8 + 2
	simOpenSize = 1 + 1 + 2 + 2
	receiptSize = 1 + 2 + 2
)

type frame struct {
	channel  Channel
	heard    byte // a bit for each route
	control  bool
	marked   bool
	hasProbe bool
	probe    probe
	body     []byte
}

type probe struct {
	route   route // the one that it measures; a copy that takes another says nothing of it
	stamp   clock.Stamp
	echo    clock.Stamp // the far side's last stamp plus the time that it was held
	echoes  bool
	idle    bool   // the sender has no steady traffic: expect only probes
	avoids  byte   // a bit for each route
	audit   bool   // the sender wants every payload on every route
	answers bool   // it is sent only because of the far side's, and needs no answer itself
	sent    uint16 // payloads on the link so far, this frame's included
}

func (f *frame) append(b []byte) []byte {
	b = append(b, byte(f.channel)|f.heard<<heardShift|bit(f.hasProbe, flagProbe)|bit(f.control || f.marked, flagControl))
	if f.hasProbe {
		p := &f.probe
		b = append(b, byte(p.route)|bit(p.echoes, probeEchoes)|bit(p.idle, probeIdle)|
			p.avoids<<probeAvoidShift|bit(p.audit, probeAudit)|bit(p.answers, probeAnswers))
		b = be.AppendUint16(b, uint16(p.stamp))
		b = be.AppendUint16(b, uint16(p.echo))
		b = be.AppendUint16(b, p.sent)
	}
	return append(b, f.body...)
}

// parse reports whether b, which is not empty, is a well-formed frame.
func (f *frame) parse(b []byte) bool {
	flags := b[0]
	f.channel = Channel(flags & channelMask)
	f.heard = flags >> heardShift & heardMask
	f.hasProbe = flags&flagProbe != 0
	f.control, f.marked = flags&flagControl != 0 && f.channel == Stream, flags&flagControl != 0 && f.channel != Stream
	b = b[1:]
	if f.hasProbe {
		if len(b) < probeSize {
			return false
		}
		f.probe = probe{
			route:   route(b[0] & probeRouteMask),
			echoes:  b[0]&probeEchoes != 0,
			idle:    b[0]&probeIdle != 0,
			avoids:  b[0] >> probeAvoidShift & probeAvoidMask,
			audit:   b[0]&probeAudit != 0,
			answers: b[0]&probeAnswers != 0,
			stamp:   clock.Stamp(be.Uint16(b[1:])),
			echo:    clock.Stamp(be.Uint16(b[3:])),
			sent:    be.Uint16(b[5:]),
		}
		b = b[probeSize:]
	}
	f.body = b
	if f.control {
		return validControl(b)
	}
	return len(b) <= wire.MaxPayload
}

func validControl(b []byte) bool {
	if len(b) == 0 {
		return true
	}
	switch b[0] {
	case opPunch, opPunched:
		return len(b) == punchSize
	case opAddresses:
		return len(b)%wire.AddrPortSize == 2 && len(b) <= 2+maxAddresses*wire.AddrPortSize
	case opForward, opForwarded:
		_, _, ok := relay.Unwrap(b)
		return ok && len(b) <= maxForwarded
	case opReceipt:
		return len(b) == receiptSize
	case opGroupKey:
		return len(b) == 1+4+keySize
	case opHasKey, opGetsCopies:
		return len(b) == 1+4
	case opScan, opLossy, opMark:
		return len(b) == 1
	case opDescription:
		return len(b) > 1+2
	case opSimOpen:
		return len(b) == simOpenSize
	}
	return false
}

func bit(set bool, mask byte) byte {
	if set {
		return mask
	}
	return 0
}
