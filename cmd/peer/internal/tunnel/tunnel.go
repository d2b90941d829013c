package tunnel

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/tandem/tandem/p2p"
)

const (
	// Game is the name of every tunnel's room. Its number is the version of the pieces' layout.
	Game = "tandem-tunnel/1"
	// MaxGuests is how many a tunnel takes.
	MaxGuests = 31

	hostPeer = 0
)

// Nobody is ever ready, so no match starts and an idle tunnel costs what a lobby does. The ticks
// only bring events.
var rules = p2p.Rules{Players: MaxGuests + 1, NoRollback: true, Start: p2p.WhenReady, TickRate: 10}

// Config describes either end of a tunnel.
type Config struct {
	// Options say how to connect. Their Game is ignored.
	Options p2p.Options
	// Port is on 127.0.0.1. For Host it is where the tunnel leads. For Join it is where the tunnel
	// begins, and 0 is any free one.
	Port uint16
	// Announce gets what the user must pass on: from Host the code, and again if that changes; from
	// Join the local address. Its error ends the tunnel.
	Announce func(string) error
}

func (c Config) options() p2p.Options {
	c.Options.Game = Game
	c.Options.Logger = cmp.Or(c.Options.Logger, slog.New(slog.DiscardHandler))
	return c.Options
}

// endpoint is what a host and a guest have in common.
type endpoint struct {
	room  *p2p.Room
	log   *slog.Logger
	tasks sync.WaitGroup

	mu     sync.Mutex // guards serial, and the flows and assemblers of the host or guest
	serial uint32
}

func newEndpoint(room *p2p.Room, log *slog.Logger) *endpoint {
	// A guest that restarts may keep its peer number, and must not continue its old datagrams.
	return &endpoint{room: room, log: log, serial: rand.Uint32()}
}

// send, under the lock, forwards a program's datagram.
func (e *endpoint) send(peer int, flow uint32, datagram []byte) {
	e.serial++
	for piece := range split(label{flow, e.serial}, datagram) {
		_ = e.room.SendDatagram(peer, piece) // it fails only once the room is closed
	}
}

// run calls receive with each piece as it arrives, under the lock, and handleEvents with each tick's events.
// It returns nil when the context ends. By then the room is closed, and receive is not called again.
func (e *endpoint) run(ctx context.Context, receive func(now time.Time, peer int, piece []byte), handleEvents func([]p2p.Event) error) (err error) {
	var receiver sync.WaitGroup
	receiver.Go(func() {
		for {
			peer, piece, err := e.room.ReceiveDatagram(ctx)
			if err != nil {
				return
			}
			e.mu.Lock()
			receive(time.Now(), peer, piece)
			e.mu.Unlock()
		}
	})
	for err == nil {
		var tick p2p.Tick
		tick, err = e.room.Advance(nil)
		if err == nil {
			err = handleEvents(tick.Events)
		}
		if err == nil {
			err = e.room.Wait(ctx)
		}
	}
	if errors.Is(err, ctx.Err()) {
		err = nil
	}
	defer receiver.Wait()
	return errors.Join(err, e.room.Close())
}

func (e *endpoint) logPath(event p2p.Event) {
	e.log.Info("the tunnel's path has changed", "peer", event.Peer, "path", event.Path, "reason", event.Reason)
}

func seated(lobby p2p.Lobby, peer int) bool {
	return slices.ContainsFunc(lobby.Players, func(p p2p.SeatedPlayer) bool { return p.Peer == peer })
}
