package custody

import (
	"cmp"

	"github.com/tandem/tandem/internal/wire"
)

// Name is an entity's. A group has that of its first member, even once that has gone.
type Name uint64

// Epoch numbers a group's owners.
type Epoch struct {
	// Era rises when the host replaces a lost owner, and Handoffs counts those since.
	Era, Handoffs int
}

// Compare orders epochs, the older first.
func (e Epoch) Compare(other Epoch) int {
	return cmp.Or(cmp.Compare(e.Era, other.Era), cmp.Compare(e.Handoffs, other.Handoffs))
}

// Before reports whether e is the older.
func (e Epoch) Before(other Epoch) bool { return e.Compare(other) < 0 }

// Next is the epoch after one more handoff.
func (e Epoch) Next() Epoch { return Epoch{e.Era, e.Handoffs + 1} }

// Holder is one process, until the match next goes on without it. The zero value is nobody.
type Holder struct {
	Peer  int
	Space uint32
	Stint int
}

// Token says who writes a group from the tick First on.
type Token struct {
	Epoch
	Owner Holder
	// Giver passed it on. It is nobody for a spawn, and for the host's award.
	Giver Holder
	First int
}

// MaxTick keeps ticks clear of overflow in 32 bits.
const MaxTick = 1 << 30

// WriteName writes the name of an entity, or 0.
func WriteName(w *wire.BitWriter, n Name) {
	if w.Uint(int(n>>32), 2); n != 0 {
		w.Uint(int(uint32(n)), 8)
	}
}

// ReadName reads what WriteName wrote.
func ReadName(r *wire.BitReader) Name {
	space := r.Uint(2)
	if space == 0 {
		return 0
	}
	return Name(space)<<32 | Name(readCount(r, 8))
}

// readCount refuses a number that could not be written again once it has risen.
func readCount(r *wire.BitReader, k uint) int {
	n := r.Uint(k)
	if n >= 1<<30 {
		r.Fail()
	}
	return n
}

func (e Epoch) Write(w *wire.BitWriter) {
	w.Uint(e.Era, 1)
	w.Uint(e.Handoffs, 3)
}

// ReadEpoch reads what Epoch.Write wrote.
func ReadEpoch(r *wire.BitReader) Epoch { return Epoch{readCount(r, 1), readCount(r, 3)} }

func (h Holder) Write(w *wire.BitWriter) {
	w.Uint(h.Peer, 2)
	w.Uint(int(h.Space), 2)
	w.Uint(h.Stint, 0)
}

// ReadHolder reads what Holder.Write wrote.
func ReadHolder(r *wire.BitReader) Holder {
	return Holder{readCount(r, 2), uint32(readCount(r, 2)), readCount(r, 0)}
}

// Write writes a token, in few bits if it is much like the previous one in its message.
func (t Token) Write(w *wire.BitWriter, previous Token) {
	if previous.Epoch = t.Epoch; !w.Bool(t == previous) {
		t.Owner.Write(w)
		t.Giver.Write(w)
		w.Bits(uint32(t.First), 31)
	}
	t.Epoch.Write(w)
}

// ReadToken reads what Token.Write wrote after the same previous token.
func ReadToken(r *wire.BitReader, previous Token) Token {
	t := previous
	if !r.Bool() {
		t.Owner, t.Giver, t.First = ReadHolder(r), ReadHolder(r), int(r.Bits(31))
	}
	t.Epoch = ReadEpoch(r)
	return t
}
