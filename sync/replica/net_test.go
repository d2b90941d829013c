package replica_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica"
)

const (
	ms     = time.Millisecond
	period = time.Second / 60
)

type body struct {
	At replica.Vec2 `replica:"min=-4096,max=4096,precision=0.015625,tolerance=0.25,smooth"`
}

type spot struct {
	At replica.Vec2 `replica:"min=-100000,max=100000,precision=0.015625,smooth,position"`
}

type sheet struct {
	A, B   int32
	Name   string `replica:"maxlen=4000"`
	Target replica.Entity
	Ammo   uint8 `replica:"private"`
	Aim    int16 `replica:"toowner"`
}

type gun struct {
	Shots replica.Events `replica:"maxlen=8"`
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var (
	schema = &replica.Schema{}
	bodies = must(replica.Register[body](schema, "body"))
	sheets = must(replica.Register[sheet](schema, "sheet"))
	guns   = must(replica.Register[gun](schema, "gun"))
	spots  = must(replica.Register[spot](schema, "spot"))

	mergeInputs func(merged []byte, seat int, late, next []byte) []byte // for the next worlds

	clean = emulate.Conditions{Delay: 50 * ms}
	cut   = emulate.Conditions{Loss: 1}
	foul  = emulate.Conditions{Delay: 50 * ms, Jitter: 30 * ms, Loss: 0.15, BurstLoss: 0.05, Duplicate: 0.1, Reorder: 0.1}
)

// net is some worlds on a simulated network, which tick together.
type net struct {
	*simnet.Network
	t         testing.TB
	options   replica.Options
	peers     []*peer
	served    bool
	crowdFrom int // the peers from this number on are in the host's broadcast, unless it is 0
	copies    int // bytes that a transport with a multicast would not have sent
}

func (n *net) deliveryTo(peer int) replica.Delivery {
	switch {
	case n.crowdFrom > 0 && peer >= n.crowdFrom:
		return replica.Broadcast
	case n.served:
		return replica.Served
	}
	return replica.Direct
}

type peer struct {
	*replica.World
	machine  *simnet.Machine
	changes  []replica.Change
	events   []replica.Event
	messages []replica.Message
	frozen   bool
}

func newNet(t testing.TB, seed uint64, c emulate.Conditions, peers int, o replica.Options) *net {
	n := &net{Network: simnet.New(seed, c), t: t, options: o}
	for range peers {
		n.add()
	}
	return n
}

func (n *net) add() *peer {
	self, p := replica.Peer{Number: len(n.peers), Space: uint32(len(n.peers) + 1)}, &peer{}
	p.machine = n.Add(simnet.Public, func(from wire.Addr, packet []byte) {
		if !p.frozen {
			p.Receive(n.Now(), slices.IndexFunc(n.peers, func(q *peer) bool { return q.machine.Local() == from.AddrPort }), packet)
		}
	})
	send := func(to int, packet []byte) { p.machine.Send(wire.Addr{AddrPort: n.peers[to].machine.Local()}, packet) }
	multicast := func(peers []int, packet []byte) {
		for _, to := range peers {
			send(to, packet)
		}
		n.copies += (len(peers) - 1) * (len(packet) + 28)
	}
	p.World = must(replica.NewWorld(replica.Config{Options: n.options, Schema: schema, Self: self, TickRate: 60, Merge: mergeInputs, Send: send, Multicast: multicast}))
	p.SetHost(0)
	for number, q := range n.peers {
		p.AddPeer(replica.Peer{Number: number, Space: uint32(number + 1)})
		q.AddPeer(self)
		p.SetDelivery(number, n.deliveryTo(number))
		q.SetDelivery(self.Number, n.deliveryTo(self.Number))
	}
	n.peers = append(n.peers, p)
	return p
}

// run plays so many ticks, and calls game in each.
func (n *net) run(ticks int, game func(tick int)) {
	n.t.Helper()
	for tick := range ticks {
		for _, p := range n.peers {
			p.Flush(n.Now())
		}
		n.Run(period)
		for _, p := range n.peers {
			if p.frozen {
				continue
			}
			p.Begin(n.Now(), 1)
			p.changes, p.events, p.messages = append(p.changes, p.Changes()...), append(p.events, p.Events()...), append(p.messages, p.Messages()...)
			if s := p.Stats(); s.Malformed > 0 {
				n.t.Fatalf("%+v", s)
			}
		}
		if game != nil {
			game(tick)
		}
	}
}

func (n *net) ok(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

func (n *net) spawn(p *peer, s replica.Spawn, value sheet) replica.Entity {
	n.t.Helper()
	e := must(p.Spawn(s))
	n.ok(sheets.Set(p.World, e, value))
	return e
}

func (p *peer) sheet(e replica.Entity) sheet {
	s, _ := sheets.Get(p.World, e)
	return s
}

func (p *peer) knows(e replica.Entity) bool {
	_, ok := p.Info(e)
	return ok
}

// losing runs so many ticks in which nothing that a sends reaches b.
func (n *net) losing(a, b *peer, ticks int) {
	n.Shape(a.machine, b.machine, cut)
	n.run(ticks, nil)
	n.Shape(a.machine, b.machine, clean)
}
