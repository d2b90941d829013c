package replica

import "github.com/tandem/tandem/internal/custody"

// A peer is blamed only for what no World sends, whatever it has been told. So not for a value, a name
// or a token that fails to parse, which it may have inherited; nor for a kind of operation or note that
// a later release may have added. Those are only counted.

// OnBlame implements custody.Keeper.
func (k keeper) OnBlame(f func(peer int, space uint32, what string)) { k.blamed = f }

// Blame implements custody.Keeper.
func (k keeper) Blame(peer int, what string) {
	if l := k.link(peer); l != nil {
		k.blame(l, what)
	}
}

func (w *World) blame(l *link, what string) {
	if w.blamed != nil {
		w.blamed(l.Number, l.Space, what)
	}
}

// believes reports whether a peer's tick can be one. A world that is itself near the last blames nobody.
// A host can bring one guest to MaxTick, from where that counts on, so the limit lies weeks beyond.
func (w *World) believes(l *link, tick int) bool {
	if tick > custody.MaxTick/2*3 && w.tick < custody.MaxTick/4*3 {
		w.blame(l, "a tick that no room reaches")
		return false
	}
	return true
}
