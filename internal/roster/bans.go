package roster

import (
	"slices"

	"github.com/tandem/tandem/internal/wire"
)

const (
	// MaxBans is how many identities the hosts of a room can remove. With so many, a roster still fits
	// the message that welcomes a joiner.
	MaxBans = 4096
	// maxOffenders are barred for what they have sent. Identities cost nothing, so the oldest are
	// forgotten: offenders must not use up the hosts' bans.
	maxOffenders = 256
	// banSize is how much of an identity a ban keeps. To have another player refused, one would need
	// to find a key with the same 64 bits.
	banSize = 8
)

// Bans is a list of identities, each cut to its first banSize bytes.
type Bans []byte

// Len is their number.
func (b Bans) Len() int { return len(b) / banSize }

// Has reports whether an identity is among them.
func (b Bans) Has(identity wire.Identity) bool {
	for ban := range slices.Chunk(b, banSize) {
		if slices.Equal(ban, identity[:banSize]) {
			return true
		}
	}
	return false
}

// with returns a new list, which has the identity last unless it had it already.
func (b Bans) with(identity wire.Identity) Bans {
	if b.Has(identity) {
		return b
	}
	return slices.Concat(b, identity[:banSize])
}

func (b Bans) sound(most int) bool { return len(b)%banSize == 0 && b.Len() <= most }

// Refuses reports whether an identity may never join.
func (r *Roster) Refuses(identity wire.Identity) bool {
	return r.Banned.Has(identity) || r.Offenders.Has(identity)
}

func (r *Roster) ban(identity wire.Identity) {
	if r.Banned.Len() < MaxBans {
		r.Banned = r.Banned.with(identity)
	}
}
