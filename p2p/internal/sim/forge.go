package sim

import (
	"net/netip"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/internal/wire"
)

// With these a test plays a member whose code has been altered. What it sends is sealed as all else is.

// ID is the machine's name in the roster.
func (m *Machine) ID() wire.ID { return m.loop.Self() }

// Roster is match.Match.Roster.
func (m *Machine) Roster() *roster.Roster { return m.loop.Match.Roster() }

// Forge sends any payload to a member: as a message on their connection if the channel is path.Stream.
func (m *Machine) Forge(to wire.ID, channel path.Channel, payload []byte) {
	defer m.Unlock()
	if channel == path.Stream {
		m.loop.Members().Post(to, payload)
	} else {
		m.loop.Router.Send(m.Now(), to, channel, payload)
	}
}

// Leader is match.Match.Leader.
func (m *Machine) Leader() wire.ID { return m.loop.Match.Leader() }

// Network is the one that the machine is on.
func (m *Machine) Network() *simnet.Network { return m.world.Network }

// Public is the address at which the node sees the machine.
func (m *Machine) Public() netip.Addr { return m.loop.Router.Node(m.Now()).Public.Addr() }

// HasRoomKey reports whether the machine could register at the node as a member.
func (m *Machine) HasRoomKey() bool {
	entry, _ := m.loop.Match.Listing()
	return entry.Key != nil
}
