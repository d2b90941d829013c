package replica

import (
	"encoding/binary"
	"math"
)

// On a lane, a message is as follows, with v for a uvarint:
//
//	[1 flags]
//	[v space][v counter][v wait]   of the entity that it is about, if hasAbout
//	[v space][v counter]           of the group, if forOwner
//	[v number][v attempt][v incarnation] if it is for a role, and reliable
//	[data]
const (
	hasAbout = 1 << iota
	forHost
	forOwner

	// maxEnvelope is the most bytes before the data.
	maxEnvelope = 1 + 8*binary.MaxVarintLen32
)

// What a message waits for while its receiver does not know the entity that it is about. Any higher
// value is the number of a marker, plus waitForSpawn.
const (
	waitForNothing = iota
	waitForSpawn
)

// role is the host's, or that of a group's owner. The zero value is none.
type role struct {
	host  bool
	group Entity
}

// envelope is a message on its way.
type envelope struct {
	Message
	role     role // that its receiver must have
	everyone bool // it is for all other peers; this does not travel
	wait     int
	// number names a routed message in its receipt. See route for the attempt.
	number, attempt int
	// incarnation is its receiver's. One that has been absent since returns it, since it may have gone to another.
	incarnation int
}

// routed reports whether the sender keeps the message until a holder of the role has been handed it.
func (e *envelope) routed() bool { return e.role != role{} && e.Channel != Unreliable }

func (e *envelope) append(b []byte) []byte {
	flags := len(b)
	b = append(b, 0)
	if e.About != 0 {
		b[flags] |= hasAbout
		b = appendNumbers(b, uint32(e.About>>32), uint32(e.About), uint32(e.wait))
	}
	if e.role.host {
		b[flags] |= forHost
	}
	if e.role.group != 0 {
		b[flags] |= forOwner
		b = appendNumbers(b, uint32(e.role.group>>32), uint32(e.role.group))
	}
	if e.routed() {
		b = appendNumbers(b, uint32(e.number), uint32(e.attempt), uint32(e.incarnation))
	}
	return append(b, e.Data...)
}

func appendNumbers(b []byte, numbers ...uint32) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, uint64(n))
	}
	return b
}

// parseEnvelope reads what append wrote. The data points into b.
func parseEnvelope(channel Channel, b []byte) (e envelope, ok bool) {
	ok = true
	next := func(limit uint64) uint64 {
		v, n := binary.Uvarint(b)
		if n <= 0 || v > limit {
			ok = false
			return 0
		}
		b = b[n:]
		return v
	}
	name := func() Entity { return Entity(next(math.MaxUint32)<<32 | next(math.MaxUint32)) }

	flags := next(hasAbout | forOwner)
	e.Channel, e.role.host = channel, flags&forHost != 0
	if flags&hasAbout != 0 {
		e.About = name()
		e.wait = int(next(math.MaxInt32))
	}
	if flags&forOwner != 0 {
		e.role.group = name()
	}
	if e.routed() {
		e.number = int(next(maxCounter))
		e.attempt = int(next(math.MaxInt32))
		e.incarnation = int(next(math.MaxInt32))
	}
	e.Data = b
	return e, ok && len(b) <= MaxMessage
}
