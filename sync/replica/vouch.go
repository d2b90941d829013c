package replica

import (
	"encoding/binary"
	"time"

	"github.com/tandem/tandem/internal/custody"
	"github.com/tandem/tandem/internal/wire"
)

// A copy follows a new owner only on the word of the last one or of the host. That word travels on
// another link than the new owner's definition, and may come second. So a structure message begins by
// naming the tokens that it relies on, and waits a moment for the word on them.

// vouchPatience covers a few losses. A definition that has no word by then is turned down, and asked
// for again if the word does come.
const vouchPatience = 400 * time.Millisecond

// reliance is a token, of a group that has changed hands, under which a message defines something.
type reliance struct {
	group Entity
	epoch custody.Epoch
}

// rely notes the token of a group that is being written.
func (r *recital) rely(g *group) {
	next := reliance{g.name, g.Epoch}
	if n := len(r.relies); g.Epoch != (custody.Epoch{}) && !g.draft() && (n == 0 || r.relies[n-1] != next) {
		r.relies = append(r.relies, next)
	}
}

// finishStructure returns the message that has been written, with its reliances first.
func (w *World) finishStructure(relies []reliance) []byte {
	bits, message := w.writer.Len(), w.writer.Finish()
	if len(relies) == 0 {
		return message
	}
	var out wire.BitWriter
	out.Append(message, structureHeader*8)
	out.Uint(opRelies, 0)
	out.Uint(len(relies), 0)
	for _, r := range relies {
		custody.WriteName(&out, custody.Name(r.group))
		r.epoch.Write(&out)
	}
	out.Append(message[structureHeader:], bits-structureHeader*8)
	return out.Finish()
}

// readRelies reports whether we have yet to get the word on any of them.
func (w *World) readRelies(l *link, in *wire.BitReader) (lacking bool) {
	for n := in.Uint(0); n > 0 && !in.Failed(); n-- {
		known := w.title(Entity(custody.ReadName(in)))
		lacking = known.Before(custody.ReadEpoch(in)) && !w.mayAdvance(known, l.Space) || lacking
	}
	return lacking
}

// mayAdvance reports whether we take a peer's own word that it has a later token than the one we know.
// We do if it has that one, or if we have no copy for it to take over.
func (w *World) mayAdvance(known custody.Title, space uint32) bool {
	return known.Role == custody.Unknown || known.Owner.Space == space && !w.void(known.Owner, known.Terms)
}

// awaitsWord reports whether a peer's next structure message is to wait.
func (w *World) awaitsWord(l *link, message []byte) bool {
	if len(message) <= structureHeader || binary.LittleEndian.Uint16(message[4:]) == 0 || l.waitsUntil != 0 && w.now >= l.waitsUntil {
		return false
	}
	in := wire.ReadBits(message[structureHeader:])
	if in.Uint(0) != opRelies || !w.readRelies(l, &in) {
		return false
	}
	if l.waitsUntil == 0 {
		l.waitsUntil = w.now + vouchPatience
	}
	return true
}
