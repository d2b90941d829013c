package arbiter

import (
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/custody"
)

// Packed terms have, from the lowest bit: a 1, the policy in 2 bits, the orphan in 2, Elect, the
// rest in 26 bits of milliseconds, and in 32 the round in which the group was spawned.

// Pack returns valid terms as they travel.
func Pack(t authority.Terms, round int) custody.Terms {
	packed := 1 | custody.Terms(t.Policy)<<1 | custody.Terms(t.Orphan)<<3 | custody.Terms(round)<<32
	if t.Elect {
		packed |= 1 << 5
	}
	return packed | custody.Terms((t.Rest+time.Millisecond-1)/time.Millisecond)<<6
}

// Unpack undoes Pack.
func Unpack(p custody.Terms) (t authority.Terms, round int) {
	return authority.Terms{
		Policy: authority.Policy(p >> 1 & 3), Orphan: authority.Orphan(p >> 3 & 3),
		Elect: p>>5&1 != 0, Rest: time.Duration(uint32(p)>>6) * time.Millisecond,
	}, int(p >> 32)
}
