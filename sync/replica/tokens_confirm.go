package replica

import (
	"encoding/binary"
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/tokenwire"
	"github.com/tandem/tandem/internal/wire"
)

// A copy follows a new owner only once the last one or the host has confirmed its token. That comes on
// another link than the new owner's definition, and may come second. So a structure message begins by
// naming the tokens that it depends on, and waits a moment for them to be confirmed.

// confirmPatience covers a few losses. A definition whose token has not been confirmed by then is turned
// down, and asked for again if it is confirmed later.
const confirmPatience = 400 * time.Millisecond

// dependency is a token, of a group that has changed hands, under which a message defines something.
type dependency struct {
	group Entity
	epoch authority.Epoch
}

// dependOn notes the token of a group that is being written.
func (r *definitionCoder) dependOn(g *group) {
	next := dependency{g.name, g.Epoch}
	if n := len(r.dependencies); g.Epoch != (authority.Epoch{}) && !g.draft() && (n == 0 || r.dependencies[n-1] != next) {
		r.dependencies = append(r.dependencies, next)
	}
}

// finish returns the message that has been written, with its dependencies first.
func (r *definitionCoder) finish(written *wire.BitWriter) []byte {
	bits, message := written.Len(), written.Finish()
	if len(r.dependencies) == 0 {
		return message
	}
	var out wire.BitWriter
	out.Append(message, structureHeader*8)
	out.Uint(opDepends, 0)
	out.Uint(len(r.dependencies), 0)
	for _, d := range r.dependencies {
		tokenwire.WriteName(&out, d.group)
		tokenwire.WriteEpoch(&out, d.epoch)
	}
	out.Append(message[structureHeader:], bits-structureHeader*8)
	return out.Finish()
}

// readDependencies reports whether any of them has yet to be confirmed.
func (tk *tokens) readDependencies(l *link, in *wire.BitReader) (lacking bool) {
	for n := in.Uint(0); n > 0 && !in.Failed(); n-- {
		known := tk.store.ownership(tokenwire.ReadName[Entity](in))
		lacking = known.Before(tokenwire.ReadEpoch(in)) && !tk.peers.members.Trusts(known, l.Space) || lacking
	}
	return lacking
}

// awaitsConfirmation reports whether a peer's next structure message is to wait.
func (tk *tokens) awaitsConfirmation(l *link, message []byte) bool {
	if len(message) <= structureHeader || binary.LittleEndian.Uint16(message[4:]) == 0 || l.waitsUntil != 0 && tk.clock.now >= l.waitsUntil {
		return false
	}
	in := wire.ReadBits(message[structureHeader:])
	if in.Uint(0) != opDepends || !tk.readDependencies(l, &in) {
		return false
	}
	if l.waitsUntil == 0 {
		l.waitsUntil = tk.clock.now + confirmPatience
	}
	return true
}
