package p2p

import (
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/tandem/tandem/internal/roster"
)

// HandOver asks a peer, or with -1 the best-connected, to become the host. A
// HostChanged event follows. It fails with ErrNotHost on any peer but the host.
func (r *Room) HandOver(peer int) error {
	return r.do(func(now time.Duration) error { return r.match.HandOver(now, peer) })
}

// Remove takes a peer out of the room, and refuses its identity from then on. The text,
// of up to 200 bytes, reaches every game in the Left or Dismissed event. The peer still knows
// the code, and could come back with another identity: NewCode prevents that. A room can
// keep 4,096 identities out, and Remove then fails.
func (r *Room) Remove(peer int, text string) error {
	if err := checkText(text); err != nil {
		return err
	}
	return r.do(func(now time.Duration) error { return r.match.Remove(now, peer, text) })
}

// NewCode lets the host give the room a new code. A CodeChanged event follows, and the
// old code no longer leads here.
func (r *Room) NewCode() error { return r.do(r.match.NewCode) }

// Admit lets in the Joiner of a Knocked event.
func (r *Room) Admit(joiner int) error {
	return r.do(func(now time.Duration) error { return r.match.Decide(now, joiner, "") })
}

// Refuse turns away the Joiner of a Knocked event. Its Join fails with ErrRefused and
// the text, of up to 200 bytes.
func (r *Room) Refuse(joiner int, text string) error {
	if err := checkText(text); err != nil {
		return err
	}
	if text == "" {
		text = "no reason given"
	}
	return r.do(func(now time.Duration) error { return r.match.Decide(now, joiner, text) })
}

func checkText(text string) error {
	if len(text) > roster.MaxReason || !utf8.ValidString(text) {
		return fmt.Errorf("%w text: use at most %d bytes of UTF-8", ErrInvalid, roster.MaxReason)
	}
	return nil
}
