package match

import (
	"crypto/ed25519"
	"encoding/json"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/wire"
)

// void is a network on which nothing arrives. It keeps what was posted.
type void struct{ posted [][]byte }

func (*void) Send(wire.Addr, []byte)           {}
func (*void) SendShort(wire.Addr, []byte, int) {}
func (*void) Release(uint16)                   {}
func (*void) Dial(wire.ID, Identity)           {}
func (*void) Hangup(wire.ID)                   {}
func (v *void) Post(_ wire.ID, message []byte) { v.posted = append(v.posted, message) }

func (v *void) network(self wire.ID) (Player, Network) {
	entropy := rand.NewChaCha8([32]byte{})
	router := path.New(path.Config{Self: self, Node: netip.MustParseAddrPort("127.0.0.1:1"), Out: v, Entropy: entropy})
	player := Player{Game: "g", Seats: 1, Key: make(ed25519.PrivateKey, ed25519.PrivateKeySize), Logger: slog.New(slog.DiscardHandler)}
	return player, Network{Self: self, Router: router, Streams: v, Entropy: entropy}
}

// hostAndJoiner returns members 1 and 2 of a room for three, just connected.
func hostAndJoiner(v *void) (host, joiner *Match) {
	player, net := v.network(1)
	host, _ = Host(0, player, Rules{Players: 3, TickRate: 60, Window: 8, Timeout: time.Second}, net)
	player, net = v.network(2)
	joiner = Join(0, player, net, 1, Identity{})
	host.Connected(0, 2, Identity{})
	joiner.Connected(0, 1, Identity{})
	return host, joiner
}

func FuzzMessage(f *testing.F) {
	var v void
	host, _ := hostAndJoiner(&v)
	hello := v.posted[0]
	host.Message(0, 2, hello)
	welcome := v.posted[1]
	host.Connected(0, 3, Identity{})
	host.Message(0, 3, hello)
	v.posted = append(v.posted, []byte(`{"gone":{"peer":1}}`), []byte(`{"refusal":{}}`), []byte(`{"roster":[]}`), []byte(`{"keys":""}`))
	for _, next := range v.posted {
		f.Add(hello, next)
		f.Add(welcome, next)
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		host, joiner := hostAndJoiner(&void{})
		for from, m := range map[wire.ID]*Match{2: host, 1: joiner} {
			for _, encoded := range [][]byte{first, second} {
				before := m.malformed
				if m.Message(0, from, encoded); !json.Valid(encoded) && m.malformed == before {
					t.Errorf("%q was not counted", encoded)
				}
			}
			m.Tick(time.Second)
			if seated, _ := m.Seated(); seated {
				if _, err := m.Advance(time.Second, [][]byte{nil}); err != nil {
					t.Error(err)
				}
			}
		}
	})
}
