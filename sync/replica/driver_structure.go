package replica

import (
	"cmp"
	"encoding/binary"
	"time"

	"github.com/tandem/tandem/internal/conduit"
	"github.com/tandem/tandem/internal/wire"
)

// A structure message is applied whole. It begins with the tick in 32 bits, and in 16 the ticks
// between sends and two flags. If those are 0, notes follow (custody_notes.go). If not, operations, each after its Uint(0):
//
//	define   slot Uint(8), a definition
//	drop     slot Uint(8), why 2 bits; then the new token if it has been passed on, or the
//	         number of finished matches Uint(0) if it has ended with one
//	write    the entity's name, component 6 bits, its fields that flow to the owner
//	receipt  number Uint(8), 1 bit if the message was taken; if not, who has the role, plus 1, Uint(2)
//	final    fate 2 bits, the number of finished matches Uint(0) if that is its fate, the age of
//	         the values in ticks Uint(0), a definition
//	marker   nothing; messages wait for it (message_mailbox.go)
//	inputs   a run of them, as in a preface (input_exchange.go)
//	redefine slot Uint(8): one of the receiver's, whose baselines the sender has shed (receive_memory.go)
//	leaving  nothing (driver.go)
//	depends  a count Uint(0), and for each the name of a group and an epoch (tokens.go)
//	brief, source  the context of what follows (serve.go)
//	reach    the spaces of those whom the host is to serve (serve_owner.go)
//	sync, synced   nothing (serve_owner.go)
//	moved    slot Uint(8): a drop, of an entity that will come from someone else (serve_guest.go); in a
//	         broadcast, then the spaces of those from whom it is hidden instead
//	subscribe, unsubscribe  the offset at which the host's broadcast begins or ends, 64 bits (broadcast_subscribers.go)
//	unsubscribed, refresh   nothing (broadcast_guest.go)
//	interest the centre, range and near distance as five floats of 32 bits, and Uint(6) milliseconds (interest.go)
//	decline  nothing: the host has no room to serve the receiver's entities (serve_host.go)
//	renew    the name of one of the receiver's entities, which it is to define again (serve_behind.go)
const (
	opDefine = iota
	opDrop
	opWrite
	opReceipt
	opFinal
	opMarker
	opInputs
	opRedefine
	opLeaving
	opDepends
	opBrief
	opSource
	opReach
	opSync
	opSynced
	opMoved
	opSubscribe
	opUnsubscribe
	opUnsubscribed
	opRefresh
	opInterest
	opDecline
	opRenew
)

// The flags say that a message takes its receiver, or its sender, for a serving host.
const (
	toServer, fromServer = 1 << 15, 1 << 14
	maxInterval          = 1000
)

// Why a slot is dropped.
const (
	dropHidden = iota // or it held a draft
	dropEnded
	dropPassed
	dropFinished
)

const (
	structureHeader = 6
	// A message is closed at batchBits, and none is begun while the receiver is so far behind.
	// What changes meanwhile is sent as it stands afterwards, which bounds the backlog.
	batchBits  = 16 << 10 * 8
	maxBacklog = 128 << 10
	maxUnread  = 200
	// The receiver takes so many bytes of messages a tick, and so many operations of one, which is
	// several times what a batch and the largest group hold.
	maxTaken, maxOperations = 256 << 10, 1 << 15
	// hurryTicks is how often a change of hands is repeated unasked. Observers have only a few
	// ticks in hand before they draw the cutover, too few to wait for news of a loss.
	hurryTicks = 4
)

const tooManyOperations = "more changes than a message may hold"

// structureLane is how far the structure messages to and from one peer have come.
type structureLane struct {
	queued, applied uint32        // how many we have sent, and have taken
	taken           int           // bytes of the latter in this tick
	waitsUntil      time.Duration // the next of them, for a token to be confirmed; 0 if it has had no need to
	hurry           int           // ticks for which ours are repeated unasked

	// We do not leave before these messages have arrived: the last that its game would miss, and the
	// last that keeps a routed message from being handed over twice.
	vital, awaited uint32
	warned         bool // it has been told that we are leaving
}

// The parts that write a message use these to say how urgent it is.
func (s *structureLane) repeatSoon()  { s.hurry = hurryTicks }
func (s *structureLane) markVital()   { s.vital = s.queued + 1 }
func (s *structureLane) markAwaited() { s.awaited = s.queued + 1 }

func (d *Driver) sendStructure(l *link) {
	if l.hurry > 0 {
		l.hurry--
		l.Hurry(conduit.Structure)
	}
	for l.Backlog(conduit.Structure) <= maxBacklog && l.queued-uint32(l.Delivered(conduit.Structure)) < maxUnread {
		out := &d.out
		out.Reset()
		out.Bits(uint32(d.clock.tick), 32)
		// Whoever a note makes an owner needs the inputs and the finals first.
		if l.notes.len() > 0 && l.out.finals.len() == 0 && !d.controls.owesBacklog(l) {
			out.Bits(0, 16)
			if l.notes.grants {
				l.markVital()
			}
			d.queueStructure(l, l.notes.drain(out.Finish()))
			continue
		}
		out.Bits(uint32(d.clock.interval), 16)
		var coder definitionCoder
		d.writeOperations(l, &coder)
		switch {
		case out.Len() > structureHeader*8:
			d.queueStructure(l, coder.finish(out))
		case l.notes.len() == 0:
			return
		}
	}
}

// writeOperations has each part add what it has for a peer to one structure message.
func (d *Driver) writeOperations(l *link, coder *definitionCoder) {
	out := &d.out
	if l.broadcast {
		d.definer.writeFinals(out, l, coder)
		d.definer.writeReviews(out, l, coder)
		return
	}
	// A link that has never been used stays so. The host tells that peer, if it has any need to know.
	if d.peers.leaving && !l.warned && (!l.out.viaHost || l.Used()) {
		l.warned = true
		out.Uint(opLeaving, 0)
	}
	d.controls.writeBacklog(out, l)
	d.messenger.writeReceipts(out, l)
	d.receiver.writeShed(out, l)
	d.receiver.writeRenewals(out, l)
	d.proxier.writeAnswers(out, l)
	l.subscriber.writeOrders(out)
	l.subscription.write(out)
	d.drawing.writeInterest(out, l)
	d.definer.writeFinals(out, l, coder)
	if l.notes.len() == 0 {
		d.definer.writeReviews(out, l, coder)
		d.definer.writeToOwner(out, l)
		d.definer.writeService(out, l, coder)
	}
}

func (d *Driver) queueStructure(l *link, message []byte) {
	_, _ = l.Queue(conduit.Structure, message) // MaxGroupBytes and maxBacklog see to it that there is room
	l.queued++
}

func (d *Driver) takeStructure(l *link) {
	for l.taken < maxTaken && l.Used() {
		message, ok := l.Peek(conduit.Structure)
		if !ok {
			l.waitsUntil = 0
			return
		}
		if patience := d.patienceWith(l, message); patience > 0 && (l.waitsUntil == 0 || d.clock.now < l.waitsUntil) {
			l.waitsUntil = cmp.Or(l.waitsUntil, d.clock.now+patience)
			return
		}
		l.applied++
		l.taken += len(message)
		if d.trail != nil {
			d.trail.structure(d.clock.arrived, l.Number, message)
		}
		if !d.takeMessage(l, message) {
			d.stats.Malformed++
		}
		l.Pop(conduit.Structure)
	}
}

// patienceWith is how long a message may wait for news that its sender has had before us, or 0 if it need not.
func (d *Driver) patienceWith(l *link, message []byte) time.Duration {
	if len(message) < structureHeader {
		return 0
	}
	switch flags := binary.LittleEndian.Uint16(message[4:]); {
	case flags&toServer != 0 && !d.peers.hostsLately(d.peers.self.Number), flags&fromServer != 0 && !d.peers.hostsLately(l.Number):
		return hostPatience
	case !l.vouches(d.peers) && d.tokens.awaitsConfirmation(l, message):
		return confirmPatience
	}
	return 0
}

func (d *Driver) takeMessage(l *link, message []byte) bool {
	if len(message) < structureHeader {
		return false
	}
	tick := int(int32(binary.LittleEndian.Uint32(message)))
	interval := int(binary.LittleEndian.Uint16(message[4:]) &^ (toServer | fromServer))
	if tick <= 0 || interval > maxInterval || !d.peers.plausibleTick(l, tick) {
		return false
	}
	if l.tick == 0 || tick > l.tick && d.clock.arrived-l.timeline.observed > snapAt {
		l.observe(d.clock, tick)
	}
	d.clock.noteTick(l, tick)
	if interval == 0 {
		return !l.broadcast && d.tokens.takeNotes(l, message[structureHeader:])
	}
	l.interval = interval
	in := wire.ReadBits(message[structureHeader:])
	var coder definitionCoder
	for operations := 0; !in.Failed() && !in.Done(); operations++ {
		if operations == maxOperations {
			d.peers.blame(l, tooManyOperations)
			in.Fail()
		}
		op := in.Uint(0)
		if l.broadcast && !inBroadcast(op) {
			in.Fail()
			break
		}
		switch op {
		case opDefine:
			d.receiver.takeDefine(l, &coder, &in, tick)
		case opDrop:
			d.receiver.takeDrop(l, &coder, &in, tick)
		case opWrite:
			d.receiver.takeWrite(l, &in)
		case opReceipt:
			if r := readReceipt(&in); !in.Failed() {
				d.messenger.settle(l.mail, r)
			}
		case opFinal:
			d.receiver.takeFinal(l, &coder, &in, tick)
		case opMarker:
			d.messenger.takeMarker(l)
		case opInputs:
			d.controls.readRun(l, &in, tick, false)
		case opRedefine:
			d.definer.takeRedefine(l, &in)
		case opRenew:
			d.definer.takeRenew(l, &in)
		case opLeaving:
			d.receiver.takeLeaving(l)
		case opDepends:
			d.tokens.readDependencies(l, &in)
		case opBrief:
			coder.readBrief(&in)
		case opSource:
			d.receiver.takeSource(l, &coder, &in, tick)
		case opReach:
			d.proxier.takeReach(l, &in)
		case opSync:
			d.proxier.takeSync(l)
		case opSynced:
			d.definer.takeSynced(l)
		case opDecline:
			l.out.declines = true
		case opMoved:
			d.receiver.takeMoved(l, &in)
		case opSubscribe:
			d.takeSubscribe(l, &in)
		case opUnsubscribe:
			d.takeUnsubscribe(l, &in)
		case opUnsubscribed:
			d.broadcaster.takeUnsubscribed(l)
		case opInterest:
			if i := readInterest(&in); !in.Failed() {
				l.viewer.told = &i
			}
		case opRefresh:
			d.broadcaster.takeRefresh(l)
		default:
			in.Fail()
		}
	}
	d.copies.prune()
	return !in.Failed()
}
