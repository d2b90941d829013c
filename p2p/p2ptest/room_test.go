package p2ptest_test

import (
	"bytes"
	"crypto/ed25519"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/referee"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
	"github.com/tandem/tandem/sync/replica"
)

const tickRate = 30

type beacon struct{ Frame int32 }

var (
	schema     = &replica.Schema{}
	beacons, _ = replica.Register[beacon](schema, "beacon")
)

// room is a match under a referee, in which every player but the rogue owns an entity that shows its frame.
type room struct {
	*p2ptest.Network
	t       *testing.T
	referee referee.Referee
	members []*member
	rogue   *member
}

type member struct {
	*p2ptest.Peer
	options p2p.Options
	seat    int
	own     replica.Entity
	tick    p2p.Tick
	events  []p2p.Event
}

func newRoom(t *testing.T, rules p2p.Rules, rogue int) *room {
	r := &room{Network: p2ptest.New(1, p2p.Conditions{Delay: 20 * time.Millisecond}), t: t}
	rules.TickRate = tickRate
	o := r.options()
	peer, err := r.Host(p2ptest.Machine{}, o, rules)
	r.play(peer, o, err)
	for len(r.members) < rules.Players {
		r.join(r.options())
	}
	r.rogue = r.members[rogue]
	r.Run(time.Second)
	return r
}

func (r *room) options() p2p.Options {
	return p2p.Options{Game: "test/1", Schema: schema, Identity: ed25519.NewKeyFromSeed(bytes.Repeat([]byte{byte(len(r.members))}, ed25519.SeedSize))}
}

func (r *room) join(o p2p.Options) *member {
	peer, err := r.Join(p2ptest.Machine{}, o, r.members[0].Code())
	return r.play(peer, o, err)
}

func (r *room) play(peer *p2ptest.Peer, o p2p.Options, err error) *member {
	if err != nil {
		r.t.Fatal(err)
	}
	m, game := &member{Peer: peer, options: o}, r.referee.NewGame()
	r.members, game.Epoch = append(r.members, m), m.Epoch
	if !o.Spectate {
		m.seat = m.Seats()[0]
	}
	m.Play(game, func(seat, n int) []byte { return []byte{byte(seat), byte(n / 5)} }, func(tick p2p.Tick) {
		m.tick, m.events = tick, append(m.events, tick.Events...)
		if rules := m.Rules(); !rules.NoRollback {
			if err := game.Check(tick.Frame, tick.Confirmed, rules.Window); err != nil {
				r.t.Fatalf("peer %d: %v", m.Room.Peer(), err)
			}
		}
		if r.rogue == nil || m == r.rogue || o.Spectate || tick.Status != p2p.Playing {
			return
		}
		if m.own == 0 {
			m.own, _ = m.World().Spawn(replica.Spawn{})
		}
		if err := beacons.Set(m.World(), m.own, beacon{int32(tick.Frame)}); err != nil {
			r.t.Fatal(err)
		}
	})
	return m
}

func (m *member) saw(kinds ...p2p.EventType) (events []p2p.Event) {
	for _, e := range m.events {
		if slices.Contains(kinds, e.Type) {
			events = append(events, e)
		}
	}
	return events
}

// playOn demands that these members confirm at full speed, in one match, and see each other's entities move.
func (r *room) playOn(members []*member) {
	r.t.Helper()
	before := map[*member]int{}
	for _, m := range members {
		before[m] = m.tick.Confirmed
	}
	r.Run(time.Second)
	for _, m := range members {
		if got := m.tick.Confirmed - before[m]; got < tickRate*9/10 || m.Epoch() != members[0].Epoch() || len(m.saw(p2p.Desync)) > 0 {
			r.t.Fatalf("peer %d confirmed %d frames in a second, and saw %+v", m.Room.Peer(), got, m.events)
		}
		for _, owner := range members {
			if b, _ := beacons.Get(m.World(), owner.own); owner.own != 0 && int(b.Frame) < owner.tick.Frame-tickRate/2 {
				r.t.Fatalf("peer %d has frame %d of peer %d's entity, which is at %d", m.Room.Peer(), b.Frame, owner.Room.Peer(), owner.tick.Frame)
			}
		}
	}
}
