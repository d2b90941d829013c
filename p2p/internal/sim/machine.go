package sim

import (
	"context"
	"net/netip"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/internal/wake"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/driver"
)

const (
	// longestWait stands for no limit. It is far above any that a match has, and far from overflow.
	longestWait = 24 * time.Hour
)

// Machine is a computer that enters one room. It is a driver.Network for that, and then the room's
// driver.Driver and its loop's driver.Clock.
type Machine struct {
	*simnet.Machine
	driver.IsNetwork
	world *World
	rate  float64 // of its clock
	local []netip.AddrPort
	setup Setup
	next  *Machine // see Newest

	loop    *driver.Loop // nil until Open
	streams streams
	timer   *simnet.Timer
	armed   time.Duration
	off     bool

	tape  *Tape  // while it records
	rerun *rerun // once it plays one
}

// Setup describes a computer and its network.
type Setup struct {
	NAT    simnet.NAT
	Beside *Machine // if set, its LAN and NAT are shared
	Rate   float64  // of its clock

	IPv6, Tracking bool
}

// NewMachine adds a computer.
func (w *World) NewMachine(s Setup) *Machine {
	m := &Machine{world: w, rate: s.Rate, setup: s, armed: clock.Never}
	if s.Beside != nil {
		m.Machine = w.AddBeside(s.Beside.Machine, m.receive)
	} else {
		m.Machine = w.Add(s.NAT, m.receive)
	}
	m.timer, m.local = w.NewTimer(m.tick), []netip.AddrPort{m.Local()}
	if s.IPv6 {
		m.local = append(m.local, m.AddIPv6())
	}
	if s.Tracking {
		m.TrackUnsolicited()
	}
	return m
}

// Open implements driver.Network. Whatever node the options name, it is the world's. That has no siblings,
// so there is nothing to resolve.
func (m *Machine) Open(ctx context.Context, c driver.Config) (driver.Driver, *driver.Loop, error) {
	if m.loop != nil {
		last := m.Newest()
		last.next = m.world.NewMachine(m.setup)
		return last.next.Open(ctx, c)
	}
	defer m.Unlock()
	w := m.world
	c.EnsureKey(w.entropy)
	p := driver.Platform{
		Clock: m, Sockets: m, Streams: &m.streams, Entropy: w.entropy, Began: m.Now(), Local: m.local,
		First: signalling.Address{Host: "simulated-node", Port: signalling.DefaultPort}, FirstAddrs: []netip.AddrPort{w.Node.Local()},
	}
	if len(c.STUN) > 0 {
		p.STUN = []netip.AddrPort{w.stunServer().Local()}
	}
	m.loop = driver.NewLoop(c, p)
	m.streams = streams{
		identity: wire.IdentityOf(c.Player.Key), handler: m.loop, now: m.Now, entropy: w.entropy, due: clock.Never, handshakeTwice: true,
		send: func(s *stream, segment []byte) { m.loop.Router.Send(m.Now(), s.remote, path.Stream, segment) },
	}
	if c.PortMapping && !c.RelayOnly {
		m.loop.Router.SetMapped(m.Now(), m.MapPort())
	}
	return m, m.loop, nil
}

// Newest is the machine that stands for this one in the room that it has last entered. A peer that rejoins after a sleep
// gets one of the same kind, as if it had woken on another network.
func (m *Machine) Newest() *Machine {
	for m.next != nil {
		m = m.next
	}
	return m
}

// MoveTo takes the machine to another's LAN, and tells the router as a system would.
func (m *Machine) MoveTo(other *Machine) {
	defer m.Unlock()
	m.MoveBeside(other.Machine)
	m.loop.Router.SetLocal(m.Now(), []netip.AddrPort{m.Local()})
}

// ResetStreams breaks every connection to another member, losing what was under way.
func (m *Machine) ResetStreams() {
	defer m.Unlock()
	for _, s := range m.streams.all {
		if s.remote != wire.Node {
			s.Abort()
		}
	}
}

// Now is the time by this machine's clock.
func (m *Machine) Now() time.Duration {
	if m.rerun != nil {
		return m.rerun.now
	}
	return time.Duration(float64(m.world.Now()) * m.rate)
}

// WorldTime is when this machine's clock has reached t.
func (m *Machine) WorldTime(t time.Duration) time.Duration {
	return time.Duration(float64(t)/m.rate) + 2 // beyond either rounding
}

// Lock implements driver.Driver. There is nobody to keep out.
func (m *Machine) Lock() {}

// Unlock implements driver.Driver: it sets the timer for whatever has changed.
func (m *Machine) Unlock() {
	if deadline := min(m.loop.Deadline(), m.streams.due); deadline < m.armed && !m.off {
		m.armed = deadline
		m.timer.Reset(m.WorldTime(deadline))
	}
}

// Wait implements driver.Clock, by running the whole world meanwhile.
func (m *Machine) Wait(_ context.Context, until time.Duration, done func() bool) {
	m.Unlock()
	m.world.RunUntil(done, m.WorldTime(min(until, m.Now()+longestWait))-m.world.Now())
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
	closed := func() bool { return wake.Closed(done) }
	return closed() || !m.off && !m.world.Running() && m.world.RunUntil(closed, clock.Never)
}

// Concurrent implements driver.Driver.
func (m *Machine) Concurrent() bool { return false }

// Close implements driver.Driver. The goodbyes go on in the background, and the machine is switched off
// when they are over.
func (m *Machine) Close() error {
	defer m.Unlock()
	m.loop.Close(m.Now())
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
	m.note(timeout, wire.Addr{}, nil)
	m.armed = clock.Never
	now := m.Now()
	m.loop.Tick(now)
	if now >= m.streams.due {
		m.streams.tick(now)
	}
	m.stopIfDone()
}

func (m *Machine) receive(from wire.Addr, datagram []byte) {
	if m.loop != nil {
		m.note(arrival, from, datagram)
		m.loop.Receive(m.Now(), from, datagram)
		m.stopIfDone()
		m.Unlock()
	}
}

func (m *Machine) stopIfDone() {
	if m.loop.Left() && len(m.streams.all) == 0 {
		m.Kill()
	}
}

// Epoch is match.Match.Epoch.
func (m *Machine) Epoch() uint64 { return m.loop.Match.Epoch() }
