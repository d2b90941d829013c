package sctp

import "github.com/tandem/tandem/internal/wire"

// reassembly joins the fragments of a message, whose TSNs are consecutive. A fragment waits in the slot of its TSN
// until a later one takes that, so memory is fixed and nothing needs to expire.
type reassembly [16]fragment

type fragment struct {
	tsn   uint32
	flags byte
	bytes []byte // empty if the slot is free
}

// add returns the message that a chunk completes, or nil.
func (r *reassembly) add(tsn uint32, flags byte, bytes []byte) (message []byte) {
	if len(bytes) > wire.MaxDatagram {
		return nil
	}
	if flags&flagBegin != 0 && flags&flagEnd != 0 {
		return bytes
	}
	slot := r.slot(tsn)
	*slot = fragment{tsn, flags, append(slot.bytes[:0], bytes...)}
	first, hasFirst := r.seek(tsn, ^uint32(0), flagBegin)
	last, hasLast := r.seek(tsn, 1, flagEnd)
	if !hasFirst || !hasLast {
		return nil
	}
	for at := first; !after(at, last); at++ {
		f := r.slot(at)
		message = append(message, f.bytes...)
		f.bytes = f.bytes[:0]
	}
	if len(message) > wire.MaxDatagram {
		return nil
	}
	return message
}

func (r *reassembly) slot(tsn uint32) *fragment { return &r[tsn%uint32(len(r))] }

// seek walks from a TSN by steps of 1 or -1 to the fragment with a flag, unless one on the way is missing.
func (r *reassembly) seek(tsn, step uint32, flag byte) (_ uint32, found bool) {
	for f := r.slot(tsn); f.tsn == tsn && len(f.bytes) > 0; f = r.slot(tsn) {
		if f.flags&flag != 0 {
			return tsn, true
		}
		tsn += step
	}
	return 0, false
}
