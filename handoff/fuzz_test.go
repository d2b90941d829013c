package handoff

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/sync/replica"
)

type crate struct {
	X      int16 `replica:"smooth"`
	Aim    int8  `replica:"toowner"`
	Sounds replica.Events
}

type letter struct {
	from, to int
	data     []byte
}

// den is three worlds with brokers, of which any may say anything.
type den struct {
	*rand.Rand
	brokers []*Broker
	crates  []*replica.Component[crate]
	blamed  func(by int, peer replica.Peer, what string)
	mail    []letter
	names   []replica.Entity
}

func newDen(t *testing.T, seed uint64) *den {
	d, schema, view := &den{Rand: rand.New(rand.NewPCG(seed, 7)), blamed: func(int, replica.Peer, string) {}}, &replica.Schema{}, View{Number: 1}
	for _, name := range []string{"a", "b"} {
		c, err := replica.Register[crate](schema, name)
		if err != nil {
			t.Fatal(err)
		}
		d.crates = append(d.crates, c)
	}
	for i := range 3 {
		view.Members = append(view.Members, Member{Peer: replica.Peer{Number: i, Space: uint32(i + 1)}})
	}
	for i, m := range view.Members {
		w, err := replica.NewWorld(replica.Config{Schema: schema, Self: m.Peer, TickRate: 60, Send: func(to int, packet []byte) {
			d.mail = append(d.mail, letter{i, to, bytes.Clone(packet)})
		}, Blame: func(peer replica.Peer, what string) { d.blamed(i, peer, what) }})
		if err != nil {
			t.Fatal(err)
		}
		for _, other := range slices.Delete(slices.Clone(view.Members), i, i+1) {
			w.AddPeer(other.Peer)
		}
		w.SetHost(0)
		d.brokers = append(d.brokers, New(w))
		d.brokers[i].SetView(view)
	}
	return d
}

// play is one tick of a game that tries everything, on entities that may not be its own.
func (d *den) play(b *Broker) {
	w, c := b.world, d.crates[d.IntN(2)]
	if len(d.names) == 0 || d.IntN(30) == 0 {
		e, _ := b.Spawn(replica.Spawn{}, Terms{Policy: Free, Orphan: Orphan(d.IntN(4))})
		child, _ := w.Spawn(replica.Spawn{Parent: e})
		_, _, d.names = c.Set(w, e, crate{}), w.SetController(e, d.IntN(3)), append(d.names, e, child)
	}
	switch e := d.names[d.IntN(len(d.names))]; d.IntN(16) {
	case 0, 1:
		_ = b.Request(e)
	case 2:
		_ = b.Give(d.IntN(3), e)
	case 3:
		_ = w.Despawn(e)
	case 4, 5, 6:
		_ = w.SetMode(e, replica.Predicted)
	case 7:
		_ = c.Set(w, e, crate{Aim: 1})
	case 8:
		_ = c.Remove(w, e)
	}
	for step := range w.Steps() {
		for _, e := range step.Entities {
			if v, ok := c.At(w, e, step.Seen(e)); ok {
				v.X += int16(len(step.Input(e)))
				_, _ = c.Set(w, e, v), c.Emit(w, e, "Sounds", []byte{1})
			}
			if d.IntN(200) == 0 {
				shot, _ := step.Spawn(e, uint32(d.IntN(4)))
				_, d.names = c.Set(w, shot, crate{}), append(d.names, shot)
			}
		}
	}
	for e := range w.Entities() {
		c.Draw(w, e)
	}
	_ = w.SetInputs(make([]byte, d.IntN(3)))
}

// forge makes a note that is nearly true, since nonsense gets no further than decode.
func (d *den) forge(b *Broker, to int) []byte {
	g := d.names[d.IntN(len(d.names))]
	n := note{kind: kind(d.IntN(int(kinds))), flag: d.IntN(2) == 0, number: d.IntN(4), tick: d.IntN(200), group: g}
	n.ownership, n.snapshot = b.custody.Ownership(g), b.custody.Snapshot(g)
	n.ownership.Handoffs += d.IntN(3)
	n.ownership.Generation += d.IntN(4) / 3
	n.ownership.First = max(1, n.ownership.First+d.IntN(40)-20)
	if d.IntN(4) > 0 {
		n.ownership.Owner, n.ownership.Giver = d.brokers[to].self, [...]authority.Holder{b.self, {}}[d.IntN(2)]
	}
	if d.IntN(4) == 0 {
		n.controllers = map[int][]byte{d.IntN(3): d.garble(n.snapshot)}
	}
	if d.IntN(3) == 0 {
		n.snapshot = d.garble(n.snapshot)
	}
	return n.encode()
}

func (d *den) garble(b []byte) []byte {
	if b = bytes.Clone(b); len(b) > 0 {
		b[d.IntN(len(b))] ^= 1 << d.IntN(8)
	}
	return b
}

// A member that lies can spoil the game, but must not crash it.
func FuzzNotesAndPackets(f *testing.F) {
	for seed := range uint64(40) {
		f.Add(seed, []byte{2, 0x40, 1})
	}
	f.Fuzz(func(t *testing.T, seed uint64, raw []byte) {
		d := newDen(t, seed)
		for tick := range 150 {
			now, mail := time.Duration(tick)*time.Second/60, d.mail
			d.mail = nil
			for _, l := range mail {
				if seed%2 == 0 && d.IntN(20) == 0 {
					l.data = d.garble(l.data)
				}
				d.brokers[l.to].world.Receive(now, l.from, l.data)
			}
			for i, b := range d.brokers {
				b.world.Begin(now, 1)
				d.play(b)
				if to := (i + 1 + d.IntN(2)) % 3; tick == 50 {
					b.custody.Post(to, raw)
				} else if d.IntN(4) == 0 {
					b.custody.Post(to, d.forge(b, to))
				}
				b.world.Flush(now)
			}
		}
	})
}
