package tokenwire

import (
	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/wire"
)

// MaxTick keeps ticks clear of overflow in 32 bits.
const MaxTick = 1 << 30

// WriteName writes the name of an entity, or 0.
func WriteName[N ~uint64](w *wire.BitWriter, n N) {
	w.Uint(int(n>>32), 2)
	if n != 0 {
		w.Uint(int(uint32(n)), 8)
	}
}

// ReadName reads what WriteName wrote.
func ReadName[N ~uint64](r *wire.BitReader) N {
	space := r.Uint(2)
	if space == 0 {
		return 0
	}
	return N(space)<<32 | N(readCount(r, 8))
}

// readCount refuses a number that could not be written again once it has risen.
func readCount(r *wire.BitReader, k uint) int {
	n := r.Uint(k)
	if n >= 1<<30 {
		r.Fail()
	}
	return n
}

// WriteEpoch writes an epoch by itself.
func WriteEpoch(w *wire.BitWriter, e authority.Epoch) {
	w.Uint(e.Generation, 1)
	w.Uint(e.Handoffs, 3)
}

// ReadEpoch reads what WriteEpoch wrote.
func ReadEpoch(r *wire.BitReader) authority.Epoch {
	return authority.Epoch{Generation: readCount(r, 1), Handoffs: readCount(r, 3)}
}

// WriteToken writes a token, in few bits if it is much like the previous one in its message.
func WriteToken(w *wire.BitWriter, t, previous authority.Token) {
	previous.Epoch = t.Epoch
	if !w.Bool(t == previous) {
		for _, h := range [...]authority.Holder{t.Owner, t.Giver} {
			w.Uint(h.Peer, 2)
			w.Uint(int(h.Space), 2)
			w.Uint(h.Incarnation, 0)
		}
		w.Bits(uint32(t.First), 31)
	}
	WriteEpoch(w, t.Epoch)
}

// ReadToken reads what WriteToken wrote after the same previous token.
func ReadToken(r *wire.BitReader, previous authority.Token) authority.Token {
	t := previous
	if !r.Bool() {
		t.Owner = readHolder(r)
		t.Giver = readHolder(r)
		t.First = int(r.Bits(31))
	}
	t.Epoch = ReadEpoch(r)
	return t
}

func readHolder(r *wire.BitReader) authority.Holder {
	return authority.Holder{Peer: readCount(r, 2), Space: uint32(readCount(r, 2)), Incarnation: readCount(r, 0)}
}
