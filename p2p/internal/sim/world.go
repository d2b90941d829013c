package sim

import (
	"encoding/binary"
	"math/rand/v2"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/internal/wire"
)

// World is a network with one node on it.
type World struct {
	*simnet.Network
	Node    *simnet.Machine
	stun    *simnet.Machine // nil until a machine wants one
	entropy *rand.ChaCha8
}

// NewWorld returns a world whose every link has these conditions. Servers have lines without limit.
func NewWorld(seed uint64, c emulate.Conditions) *World {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	w := &World{Network: simnet.New(seed, c), entropy: rand.NewChaCha8(key)}
	w.Node = newNode(w).Machine
	widen(w.Node)
	return w
}

func widen(server *simnet.Machine) {
	server.Uplink().Set(emulate.Conditions{})
	server.Downlink().Set(emulate.Conditions{})
}

// stunServer stands for any STUN server other than the node.
func (w *World) stunServer() *simnet.Machine {
	if w.stun == nil {
		var server *relay.Relay
		w.stun = w.Add(simnet.Public, func(from wire.Addr, datagram []byte) { server.Receive(w.Now(), from, datagram) })
		server = relay.New(w.entropy, w.stun)
		widen(w.stun)
	}
	return w.stun
}

// After calls f once d has passed.
func (w *World) After(d time.Duration, f func()) { w.NewTimer(f).Reset(w.Now() + d) }
