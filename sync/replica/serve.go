package replica

import (
	"math"
	"slices"

	"github.com/tandem/tandem/internal/wire"
)

// A host can serve: an owner then sends an entity to it alone, and it sends a proxy of that to the other peers, beside
// its own entities. The owner still sends for itself to a controller, to a peer that predicts its entities, and
// whatever the host may not see. Messages and notes never go by way of the host's world.
//
//	serve_owner.go   which receivers the owner leaves to the host
//	serve_unsynced.go  what it keeps in case the host dies
//	serve_host.go    the host's proxies
//	serve_guest.go   how a copy moves between the host's stream and the owner's
//	serve_behind.go  what a guest does about a stream that lags
//
// Two operations set the context of the definitions, finals and drops that follow them in a message:
//
//	brief    to the host: 1 bit to serve them, 1 to resend after loss, flag: the priority, flag: the spaces of the viewers
//	source   from the host: the owner's space Uint(2), or 0 for its own; then how many ticks ago the values were
//	         the owner's, and its present tick is, as Int(3); its ticks between sends Uint(0); 1 bit if it is leaving
//
// A record of a proxy's values begins with their age Int(3) and, if it is smooth, 1 bit if they have come to rest.

// maxSpaces is more than a room has members.
const maxSpaces = 256

// spaces is a sorted set of peers. It names them by their spaces, which no later peer has again.
type spaces []uint32

func (s spaces) has(l *link) bool {
	_, found := slices.BinarySearch(s, l.Space)
	return found
}

// same tells a set with nobody in it from none.
func (s spaces) same(other spaces) bool {
	return (s == nil) == (other == nil) && slices.Equal(s, other)
}

func (s spaces) write(out *wire.BitWriter) {
	out.Uint(len(s), 2)
	last := uint32(0)
	for _, space := range s {
		out.Uint(int(space-last-1), 0)
		last = space
	}
}

func readSpaces(in *wire.BitReader) spaces {
	s, last := spaces{}, 0
	for n := in.Uint(2); n > 0 && !in.Failed(); n-- {
		last += in.Uint(0) + 1
		if len(s) == maxSpaces || last > maxCounter {
			in.Fail()
		}
		s = append(s, uint32(last))
	}
	return s
}

// brief is what an owner tells the host about a group, beyond what any receiver needs.
type brief struct {
	serve, resend bool
	priority      float32
	viewers       spaces // nil for everyone
}

func (r *definitionCoder) writeBrief(out *wire.BitWriter, b brief) {
	if was := r.brief; b.serve == was.serve && b.resend == was.resend && b.priority == was.priority && b.viewers.same(was.viewers) {
		return
	}
	r.brief, r.flags = b, r.flags|toServer
	out.Uint(opBrief, 0)
	out.Bool(b.serve)
	out.Bool(b.resend)
	if out.Bool(b.priority != 1) {
		out.Bits(math.Float32bits(b.priority), 32)
	}
	if out.Bool(b.viewers != nil) {
		b.viewers.write(out)
	}
}

func (r *definitionCoder) readBrief(in *wire.BitReader) {
	r.brief = brief{serve: in.Bool(), resend: in.Bool(), priority: 1}
	if in.Bool() {
		r.brief.priority = math.Float32frombits(in.Bits(32))
	}
	if in.Bool() {
		r.brief.viewers = readSpaces(in)
	}
	if p := r.brief.priority; !(p >= 0 && p <= math.MaxFloat32) {
		in.Fail()
	}
}

// source is whose entities the host speaks of. Its ticks are those of the owner.
type source struct {
	space                   uint32 // 0 for the sender itself
	tick, present, interval int
	leaving                 bool
}

func writeAge(out *wire.BitWriter, now, tick int) {
	out.Int(max(-maxCounter/2, min(now-tick, maxCounter/2)), 3)
}

// writeServed begins a record of a proxy's values, or of any in a broadcast.
func (e *entity) writeServed(out *wire.BitWriter, now int) {
	if e.group.origin == nil {
		writeAge(out, now, now)
	} else {
		writeAge(out, now, e.tick)
	}
	if e.shape.Smooth() {
		out.Bool(e.rests)
	}
}

// readAge fails for a tick that no owner can have reached while its host is at now.
func readAge(in *wire.BitReader, now int) (tick int) {
	const mostAhead = 1 << 16
	age := in.Int(3)
	if age < -mostAhead {
		in.Fail()
	}
	return max(now-age, 1)
}

func (r *definitionCoder) writeSource(out *wire.BitWriter, now int, s source) {
	if s == r.source {
		return
	}
	r.source, r.flags = s, r.flags|fromServer
	out.Uint(opSource, 0)
	out.Uint(int(s.space), 2)
	if s.space != 0 {
		writeAge(out, now, s.tick)
		writeAge(out, now, s.present)
		out.Uint(s.interval, 0)
		out.Bool(s.leaving)
	}
}

func (r *definitionCoder) readSource(in *wire.BitReader, now int) {
	s := source{space: uint32(in.Uint(2))}
	if s.space != 0 {
		s.tick = readAge(in, now)
		s.present = readAge(in, now)
		s.interval = in.Uint(0)
		s.leaving = in.Bool()
		if s.interval < 1 || s.interval > maxInterval {
			in.Fail()
		}
	}
	r.source = s
}
