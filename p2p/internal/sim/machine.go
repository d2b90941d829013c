package sim

import (
	"context"
	"math"
	"net/netip"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match"
)

const (
	never = time.Duration(math.MaxInt64)
	// linger is how long a closed room's goodbyes are given to arrive.
	linger = time.Second
)

// Machine is a computer that enters one room. It is a driver.Network for that,
// and then the room's driver.Driver.
type Machine struct {
	*simnet.Machine
	world    *World
	rate     float64 // of its clock
	id       wire.ID
	identity wire.Identity
	router   *path.Router
	match    *match.Match
	streams  []*stream

	room    code.Code
	session uint32 // at the relay
	entry
	hidden bool

	timer *simnet.Timer
	armed time.Duration
	off   bool
}

// Setup describes a computer, its network and its player's wishes.
type Setup struct {
	NAT    simnet.NAT
	Beside *Machine // if set, its LAN and NAT are shared
	Rate   float64  // of its clock

	IPv6, Tracking                          bool
	RelayOnly, NoProbing, PortMapping, STUN bool
}

// NewMachine adds a computer.
func (w *World) NewMachine(s Setup) *Machine {
	m := &Machine{world: w, rate: s.Rate, hidden: s.RelayOnly, armed: never}
	for m.id == wire.Node {
		m.id = wire.ID(w.entropy.Uint64())
	}
	if s.Beside != nil {
		m.Machine = w.AddBeside(s.Beside.Machine, m.receive)
	} else {
		m.Machine = w.Add(s.NAT, m.receive)
	}
	m.timer = w.NewTimer(m.tick)
	c := path.Config{
		Self: m.id, Node: w.Node.Local(), Local: []netip.AddrPort{m.Local()}, Out: m.Machine, Entropy: w.entropy,
		RelayOnly: s.RelayOnly, NoProbing: s.NoProbing,
	}
	if s.IPv6 {
		c.Local = append(c.Local, m.AddIPv6())
	}
	if s.STUN {
		c.STUN = []netip.AddrPort{w.stunServer().Local()}
	}
	if s.Tracking {
		m.TrackUnsolicited()
	}
	m.router = path.New(c)
	if s.PortMapping && !s.RelayOnly {
		m.router.SetMapped(m.Now(), m.MapPort())
	}
	m.Unlock()
	return m
}

// MoveTo takes the machine to another's LAN, and tells the router as a system would.
func (m *Machine) MoveTo(other *Machine) {
	defer m.Unlock()
	m.MoveBeside(other.Machine)
	m.router.SetLocal(m.Now(), []netip.AddrPort{m.Local()})
}

// Now is the time by this machine's clock.
func (m *Machine) Now() time.Duration { return time.Duration(float64(m.world.Now()) * m.rate) }

// WorldTime is when this machine's clock has reached t.
func (m *Machine) WorldTime(t time.Duration) time.Duration {
	return time.Duration(float64(t)/m.rate) + 2 // beyond either rounding
}

// Lock implements driver.Driver. There is nobody to keep out.
func (m *Machine) Lock() {}

// Unlock implements driver.Driver: it sets the timer for whatever has changed.
func (m *Machine) Unlock() {
	deadline := m.router.Deadline()
	if m.match != nil {
		deadline = min(deadline, m.match.Deadline())
	}
	m.wakeBy(deadline)
}

func (m *Machine) wakeBy(deadline time.Duration) {
	if deadline < m.armed && !m.off {
		m.armed = deadline
		m.timer.Reset(m.WorldTime(deadline))
	}
}

// SleepUntil implements driver.Driver, by running the whole world meanwhile.
func (m *Machine) SleepUntil(ctx context.Context, t time.Duration) error {
	m.world.Run(max(0, m.WorldTime(t)-m.world.Now()))
	return ctx.Err()
}

// Repeat implements driver.Driver. The first turn is taken at once.
func (m *Machine) Repeat(turn func() time.Duration) {
	if wait := turn(); wait >= 0 {
		m.world.After(wait, func() { m.Repeat(turn) })
	}
}

// Await implements driver.Driver, by running the whole world meanwhile.
func (m *Machine) Await(done <-chan struct{}) bool {
	closed := func() bool {
		select {
		case <-done:
			return true
		default:
			return false
		}
	}
	return closed() || !m.off && !m.world.Running() && m.world.RunUntil(closed, never)
}

// Concurrent implements driver.Driver.
func (m *Machine) Concurrent() bool { return false }

// Close implements driver.Driver.
func (m *Machine) Close() error {
	for _, s := range m.streams {
		s.closing = true
	}
	m.world.After(linger, func() {
		m.world.relay.Revoke(m.session)
		m.Kill()
	})
	m.unlist()
	return nil
}

// Kill switches the machine off without a word.
func (m *Machine) Kill() {
	m.off = true
	m.timer.Stop()
	m.Remove()
}

// Off reports whether the machine has been switched off.
func (m *Machine) Off() bool { return m.off }

func (m *Machine) tick() {
	defer m.Unlock()
	m.armed = never
	now := m.Now()
	m.router.Tick(now)
	if m.match != nil {
		m.match.Tick(now)
		if m.revision != 0 && (m.held || m.revision != m.match.ListingRevision()) && m.alive() {
			m.relist()
		}
	}
	m.tickStreams(now)
}

func (m *Machine) receive(from wire.Addr, datagram []byte) {
	defer m.Unlock()
	now := m.Now()
	if from.AddrPort == m.world.Node.Local() {
		m.heardNode = m.world.Now()
	}
	switch d, ok := m.router.Receive(now, from, datagram); {
	case !ok || m.match == nil:
	case d.Channel == path.Stream:
		m.receiveSegment(now, d.From, d.Payload)
	default:
		m.match.Deliver(now, d)
	}
}

// Epoch is match.Match.Epoch.
func (m *Machine) Epoch() uint64 { return m.match.Epoch() }
