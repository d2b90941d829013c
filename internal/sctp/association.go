package sctp

import "github.com/tandem/tandem/internal/wire"

const (
	// MaxPacket fits a datagram, with DTLS 1.2's header, nonce and tag.
	MaxPacket = wire.MaxDatagram - 13 - 8 - 16
	// maxFragment is the most of a message that one packet holds.
	maxFragment = (MaxPacket - packetHeader - chunkHeader - dataHeader) &^ 3
	// receiveWindow never shrinks, since nothing waits here.
	receiveWindow = 1 << 20
	// ourTag and firstTSN are random in SCTP over IP, against forgery, which DTLS has ruled out.
	ourTag, firstTSN = 1, 1
	// ackEvery is how many packets with data may wait for a SACK (RFC 9260, section 6.2).
	ackEvery = 2
)

// Association is one browser's.
type Association struct {
	write func(packet []byte)
	buf   [MaxPacket]byte

	theirTag uint32 // 0 until their INIT
	open     bool

	newest     uint32 // of their TSNs
	unacked    int    // their packets since our last SACK
	reassembly reassembly

	sent     uint32 // the last of our TSNs
	skip     uint32 // they are to stop waiting for ours up to here
	owesSkip bool
}

// New returns one that waits for an INIT. It gives each packet to write, which must not keep it.
func New(write func(packet []byte)) *Association {
	return &Association{write: write, sent: firstTSN - 1}
}

// Receive takes a packet, and appends the messages that it completes, which may point into it.
// It reports false if the browser has ended the association.
func (a *Association) Receive(messages [][]byte, packet []byte) (_ [][]byte, alive bool) {
	needsAck := false
	for c := range chunks(packet) {
		switch {
		case c.kind == chunkAbort || c.kind == chunkShutdown:
			return messages, false
		case c.kind == chunkInit && len(c.value) >= initSize && !a.open:
			a.theirTag, a.newest = be.Uint32(c.value), be.Uint32(c.value[12:])-1
			const oneStreamEachWay = 1<<16 | 1
			a.writeTwice(appendChunk(a.begin(), chunkInitAck, 0, initParameters, ourTag, receiveWindow, oneStreamEachWay, firstTSN))
		case c.kind == chunkCookieEcho && a.theirTag != 0:
			a.open = true
			a.writeTwice(appendChunk(a.begin(), chunkCookieAck, 0, nil))
		case !a.open:
		case c.kind == chunkData && len(c.value) > dataHeader:
			tsn := be.Uint32(c.value)
			needsAck = true
			a.reach(tsn)
			if message := a.reassembly.add(tsn, c.flags, c.value[dataHeader:]); message != nil {
				messages = append(messages, message)
			}
		case c.kind == chunkForwardTSN && len(c.value) >= 4:
			needsAck = true
			a.reach(be.Uint32(c.value))
		case c.kind == chunkSack && len(c.value) >= sackSize:
			a.takeSack(c.value)
		case c.kind == chunkHeartbeat && len(c.value) <= maxFragment:
			a.write(endPacket(appendChunk(a.begin(), chunkHeartbeatAck, 0, c.value)))
		}
	}
	if needsAck {
		a.unacked++
	}
	if a.unacked >= ackEvery {
		a.Flush()
	}
	return messages, true
}

func (a *Association) reach(tsn uint32) {
	if after(tsn, a.newest) {
		a.newest = tsn
	}
}

// takeSack notes the gaps that a browser still waits to have filled. By the time that it hears of them again, a
// round trip later, whatever was only late has arrived.
func (a *Association) takeSack(value []byte) {
	end := sackSize + 4*int(be.Uint16(value[8:]))
	if end == sackSize || end > len(value) {
		return
	}
	if newest := be.Uint32(value) + uint32(be.Uint16(value[end-2:])); !after(newest, a.sent) {
		a.skip, a.owesSkip = newest, true
	}
}

// Send sends a message of at most wire.MaxDatagram bytes, or loses it if the association is not open yet.
func (a *Association) Send(message []byte) {
	switch {
	case !a.open || len(message) == 0 || len(message) > wire.MaxDatagram:
	case len(message) <= maxFragment:
		a.sendData(flagBegin|flagEnd, message)
	default:
		a.sendData(flagBegin, message[:len(message)/2])
		a.sendData(flagEnd, message[len(message)/2:])
	}
}

func (a *Association) sendData(flags byte, fragment []byte) {
	packet := a.appendOwed(a.begin())
	if len(packet)+chunkHeader+dataHeader+padded(len(fragment)) > MaxPacket {
		a.write(endPacket(packet))
		packet = a.begin()
	}
	a.sent++
	a.write(endPacket(appendChunk(packet, chunkData, flagUnordered|flags, fragment, a.sent, 0, binaryMessage)))
}

// Owes reports whether something waits to ride on the next message. If none is sent soon, call Flush.
func (a *Association) Owes() bool { return a.unacked > 0 || a.owesSkip }

// Flush sends that by itself.
func (a *Association) Flush() {
	if a.Owes() {
		a.write(endPacket(a.appendOwed(a.begin())))
	}
}

func (a *Association) appendOwed(packet []byte) []byte {
	if a.unacked > 0 {
		packet = appendChunk(packet, chunkSack, 0, nil, a.newest, receiveWindow, 0)
	}
	if a.owesSkip {
		packet = appendChunk(packet, chunkForwardTSN, 0, nil, a.skip)
	}
	a.unacked, a.owesSkip = 0, false
	return packet
}

func (a *Association) begin() []byte { return beginPacket(a.buf[:], a.theirTag) }

// writeTwice is for the handshake, in which a browser takes a second to notice a loss.
func (a *Association) writeTwice(packet []byte) {
	a.write(endPacket(packet))
	a.write(packet)
}
