package doctor

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"net/netip"
	"sync"
	"time"

	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/stun"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// askEvery keeps a fresh question waiting for a TCP connection that is being
	// made. A STUN server, which may be somebody else's, is asked a third as often.
	askEvery = 100 * time.Millisecond
	// samples is enough for one round trip that includes no handshake.
	samples = 3
)

// target is one address to ask, and what it has said.
type target struct {
	addr wire.Addr
	node bool

	answers int // that only a node gives
	rtt     time.Duration
	public  netip.AddrPort
}

func (t *target) done() bool {
	return (!t.node || t.answers >= samples) && (t.addr.TCP || t.public.IsValid())
}

// survey asks all its targets from one socket, so that their answers can be compared.
type survey struct {
	nonce uint64
	start time.Time

	mu      sync.Mutex
	targets []target
}

// run returns when all have answered or ctx ends, with the address that it asked from.
func (s *survey) run(ctx context.Context, listen netip.AddrPort) (netip.AddrPort, error) {
	var random [8]byte
	_, _ = rand.Read(random[:]) // never fails
	s.nonce, s.start = binary.BigEndian.Uint64(random[:]), time.Now()
	socket, err := socket.Listen(listen, s.receive)
	if err != nil {
		return netip.AddrPort{}, err
	}
	defer socket.Close()
	for round, ticks := 0, time.Tick(askEvery); ctx.Err() == nil && s.ask(socket, round); round++ {
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
	return socket.LocalAddr(), nil
}

// ask reports whether any answer is missing.
func (s *survey) ask(out wire.Sender, round int) (missing bool) {
	var id [stun.TransactionIDSize]byte
	binary.BigEndian.PutUint64(id[:], s.nonce)
	binding, _ := stun.Build(stun.NewTransactionIDSetter(id), stun.BindingRequest) // neither setter can fail
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.targets {
		if t.done() {
			continue
		}
		missing = true
		if t.node {
			// The node echoes the number, which thus tells when the question left.
			out.Send(t.addr, relay.Hello(nil, s.nonce+uint64(time.Since(s.start))))
		}
		if !t.addr.TCP && !t.public.IsValid() && (t.node || round%3 == 0) {
			out.Send(t.addr, binding.Raw)
		}
	}
	return missing
}

func (s *survey) receive(from wire.Addr, datagram []byte) {
	now := time.Since(s.start)
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.targets {
		if t := &s.targets[i]; t.addr == from {
			t.hear(now, s.nonce, datagram)
		}
	}
}

func (t *target) hearSTUN(nonce uint64, datagram []byte) {
	var m stun.Message
	if public, ok := stun.MappedAddress(datagram, &m); ok && binary.BigEndian.Uint64(m.TransactionID[:]) == nonce {
		t.public = public
	}
}

func (t *target) hear(now time.Duration, nonce uint64, datagram []byte) {
	if wire.IsSTUN(datagram) {
		t.hearSTUN(nonce, datagram)
		return
	}
	reply, err := relay.ParseReply(datagram, nil)
	if asked := reply.Echo - nonce; err == nil && reply.Op == relay.OpChallenge && asked <= uint64(now) {
		if rtt := now - time.Duration(asked); t.answers == 0 || rtt < t.rtt {
			t.rtt = rtt
		}
		t.answers++
	}
}
