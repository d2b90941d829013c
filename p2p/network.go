package p2p

import (
	"fmt"
	"net/netip"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/p2p/internal/driver"
	"github.com/tandem/tandem/p2p/internal/match"
)

// Network is a platform for a room: a clock, a carrier of datagrams, and connections. Only this module's
// packages can make one.
type Network interface{ driver.Opaque }

// Shaper replaces a room's Options.Emulate while it runs, or fails with ErrInvalid. Unless passes is nil,
// a datagram to an address that it refuses is lost; it must not block or call the Room.
type Shaper func(c Conditions, passes func(to netip.AddrPort) bool) error

// Tapped is the usual Network, for a tool that changes the conditions of a running room, as `peer demo`
// does. Before the room sends anything, tap is given its local address and its Shaper.
func Tapped(tap func(local netip.AddrPort, shape Shaper)) Network {
	return usualNetwork{Tap: func(e *socket.Emulator, local netip.AddrPort) {
		tap(local, func(c Conditions, passes func(netip.AddrPort) bool) error {
			if err := emulate.Conditions(c).Validate(); err != nil {
				return fmt.Errorf("%w emulation: %w", ErrInvalid, err)
			}
			e.Set(emulate.Conditions(c), passes)
			return nil
		})
	}}
}

func (o Options) network() driver.Network {
	if n, ok := o.Network.(driver.Network); ok {
		return n
	}
	return usualNetwork{}
}

func (o Options) config(player match.Player) driver.Config {
	return driver.Config{
		Player: player, Rendezvous: o.Rendezvous, Credential: o.Credential, Listen: o.Listen, STUN: o.STUN, Emulate: emulate.Conditions(o.Emulate),
		RelayOnly: o.RelayOnly, NoProbing: o.NoProbing, PortMapping: o.PortMapping,
	}
}
