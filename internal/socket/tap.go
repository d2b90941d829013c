package socket

import (
	"context"
	"net/netip"
)

// Tap is handed a room's emulator, and the address of its main socket, before the
// room sends anything.
type Tap func(e *Emulator, local netip.AddrPort)

type tapKey struct{}

// WithTap returns a context in which a room is entered with an emulator, which goes to
// tap. That is how the demo changes a running network with nothing exported for it.
func WithTap(ctx context.Context, tap Tap) context.Context {
	return context.WithValue(ctx, tapKey{}, tap)
}

// TapFrom returns the tap that WithTap put in a context, or nil.
func TapFrom(ctx context.Context) Tap {
	tap, _ := ctx.Value(tapKey{}).(Tap)
	return tap
}
