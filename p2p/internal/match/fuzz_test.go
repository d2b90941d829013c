package match

import (
	"bytes"
	"crypto/ed25519"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/game"
)

const envelopeSize = 5

// void is a network on which nothing arrives. It keeps what was posted.
type void struct{ posted [][]byte }

func (*void) Send(wire.Addr, []byte)           {}
func (*void) SendShort(wire.Addr, []byte, int) {}
func (*void) Release(uint16)                   {}
func (*void) Dial(wire.ID, wire.Identity)      {}
func (*void) Hangup(wire.ID)                   {}
func (v *void) Post(_ wire.ID, message []byte) { v.posted = append(v.posted, message) }

func identity(id wire.ID) wire.Identity { return wire.Identity(bytes.Repeat([]byte{byte(id)}, 32)) }

func (v *void) network(self wire.ID) (Player, Network) {
	entropy := rand.NewChaCha8([32]byte{})
	router := path.New(path.Config{Self: self, Node: netip.MustParseAddrPort("127.0.0.1:1"), Out: v, Entropy: entropy})
	player := Player{Game: "g", Players: make([]roster.Profile, 1), Key: bytes.Repeat([]byte{byte(self)}, ed25519.PrivateKeySize), Logger: slog.New(slog.DiscardHandler)}
	return player, Network{Self: self, Router: router, Streams: v, Entropy: entropy}
}

// pair returns members 1 and 2 of a room for two, just connected. If seated, they have
// also exchanged hello and welcome.
func pair(v *void, seated bool) (host, joiner *Match) { return pairIn(2, v, seated) }

// pairIn is pair in a room with so many seats.
func pairIn(seats int, v *void, seated bool) (host, joiner *Match) {
	rules := roster.Rules{
		Rules: rollback.Rules{TickRate: 60, Window: 8}, Players: seats, MinPlayers: 2, LoadTimeout: time.Minute, Topology: roster.Auto, AbsentAfter: time.Second, Timeout: time.Second,
	}
	player, net := v.network(1)
	host, _ = Host(0, player, rules, net)
	player, net = v.network(2)
	player.Secret = host.Invitation().Secret
	joiner = Join(0, player, net, []signalling.Contact{{ID: 1, Identity: identity(1)}})
	host.Connected(0, 2, identity(2))
	joiner.Connected(0, 1, identity(1))
	if seated {
		host.Message(0, 2, v.posted[0])
		joiner.Message(0, 1, v.posted[len(v.posted)-1])
	}
	return host, joiner
}

func FuzzMessage(f *testing.F) {
	var v void
	host, joiner := pair(&v, true)
	if seated, err := joiner.Seated(); !seated {
		f.Fatal(err)
	}
	ballot := roster.Ballot{Term: 2, Attempt: 9}
	for _, msg := range []control.Message{
		{Redirect: &signalling.Contact{ID: 5, Identity: identity(5)}}, {Refusal: &control.Refusal{}}, {Links: &control.Links{Guests: 1, Failed: 1, RTT: 1}}, {Want: &control.Want{}},
		{Header: &control.Header{Transfer: 1, Size: 3}}, {Got: &control.Got{}}, {Heartbeat: &control.Heartbeat{Ready: true, Hostless: true}},
		{Freeze: &control.Freeze{Ballot: ballot}}, {Frozen: &control.Frozen{Ballot: ballot}}, {Bye: true},
		{Requests: &control.Requests{Hold: new(true), Holds: 1, Add: make([]roster.Profile, 1)}}, {Requests: &control.Requests{Finish: new(5)}}, {Poll: &control.Poll{}}, {Vote: &control.Vote{}}, {Out: &roster.Why{}},
	} {
		v.posted = append(v.posted, host.out.Encode(msg))
	}
	chunk := append([]byte{0, 0, 0, 0, 1, 1<<3 | 2, 0, 0, 1, 1, 1, 3}, 1, 0, 0) // a reference, in transfer 1
	for _, first := range v.posted {
		f.Add(first, chunk)
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		for _, seated := range []bool{false, true} {
			host, joiner := pair(&void{}, seated)
			if seated {
				joiner.repairer.Unload()
				joiner.Tick(control.Interval)
			}
			for from, m := range map[wire.ID]*Match{2: host, 1: joiner} {
				for _, b := range [][]byte{first, second} {
					before, heeded := m.malformed, m.offences.Shunned(from) == nil
					if m.Message(control.Interval, from, b); heeded && len(b) < envelopeSize && m.malformed == before {
						t.Errorf("%q was not counted", b)
					}
				}
				m.Deliver(control.Interval, path.Delivery{From: from, Channel: path.Bulk, Payload: second})
				m.Tick(time.Second)
				if seated, _ := m.Seated(); seated {
					if err := m.Advance(time.Second, [][]byte{nil}, new(game.Tick)); err != nil {
						t.Error(err)
					}
					m.Stats(time.Second)
				}
				m.Tick(time.Minute)
			}
		}
	})
}
