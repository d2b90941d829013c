package online

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/stream"
	"github.com/tandem/tandem/internal/wake"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/match"
)

// How a node can be of no use, though it answers.
var (
	ErrWrongNode   = errors.New("the node has another identity")
	ErrNotAdmitted = errors.New("not admitted")
	ErrLimit       = errors.New("over a limit")
)

func isAny(err error, causes ...error) bool {
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

const (
	// silenceLimit is how long a node may say nothing at all, the look-up of its
	// name included. It allows a dozen tries, and an error within 5 s.
	silenceLimit = 4 * time.Second
	// askTimeout bounds a dealing with a node that is known to be there.
	askTimeout = 15 * time.Second
)

// open finds or starts the node, and waits for its first word.
func (e *endpoint) open(ctx context.Context, n Network) error {
	listen, err := parseListen(n.Listen)
	if err != nil {
		return err
	}
	stun, err := n.stunServers()
	if err != nil {
		return err
	}
	if n.Rendezvous == "" {
		err = e.embedNode(listen)
		listen = netip.AddrPortFrom(listen.Addr(), 0)
	} else if e.given, err = rendezvous.ParseAddresses(n.Rendezvous); err != nil {
		err = fmt.Errorf("%w rendezvous address: %w", lockstep.ErrInvalid, err)
	}
	if err != nil {
		return err
	}

	patience, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	first, nodes, err := resolveFirst(patience, e.given)
	if err != nil {
		return cause(ctx, fmt.Errorf("%w: %w", match.ErrUnreachable, err))
	}
	if err := e.openSocket(n, socket.TapFrom(ctx), listen, first, nodes, e.resolveSTUN(patience, stun)); err != nil {
		return err
	}
	e.learnNodes(e.given)
	if e.await(patience, func() (bool, error) { return e.router.Node(e.Now()).Answered, nil }) != nil {
		return cause(ctx, fmt.Errorf("%w from the node at %v in %v, by UDP or TCP; check the address, that `rendezvous` runs there, and that no firewall blocks its port",
			match.ErrUnreachable, e.address(), silenceLimit))
	}
	return nil
}

// cause returns err, unless the caller has given up and needs no explanation.
func cause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func parseListen(s string) (netip.AddrPort, error) {
	if s == "" {
		return netip.AddrPort{}, nil
	}
	host, portText, splitErr := net.SplitHostPort(s)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if host == "localhost" {
		host = "127.0.0.1"
	}
	ip, ipErr := netip.ParseAddr(host)
	if splitErr != nil || portErr != nil || ipErr != nil && host != "" {
		return netip.AddrPort{}, fmt.Errorf("%w listen address %q: write IP:PORT or :PORT", lockstep.ErrInvalid, s)
	}
	return netip.AddrPortFrom(ip.Unmap(), uint16(port)), nil
}

func anywhere(a netip.AddrPort) bool { return !a.Addr().IsValid() || a.Addr().IsUnspecified() }

func (e *endpoint) embedNode(listen netip.AddrPort) (err error) {
	ip, address := listen.Addr(), listen.String()
	if anywhere(listen) {
		ip, address = lanAddr(), fmt.Sprintf(":%d", listen.Port())
	}
	if e.node, err = rendezvous.Listen(rendezvous.NodeConfig{Listen: address, Logger: e.player.Logger}); err != nil {
		return err
	}
	e.given = []rendezvous.Address{{Host: ip.String(), Port: e.node.Addr().Port()}}
	return nil
}

func (e *endpoint) openSocket(n Network, tap socket.Tap, listen netip.AddrPort, first rendezvous.Address, nodes, stun []netip.AddrPort) (err error) {
	if anywhere(listen) && nodes[0].Addr().IsLoopback() {
		listen = netip.AddrPortFrom(nodes[0].Addr(), listen.Port())
	}
	nodes = reachable(nodes, listen)
	if e.socket, err = socket.Listen(listen, e.receive); err != nil {
		return err
	}
	var out wire.Sockets = e.socket
	if n.Emulate != (emulate.Conditions{}) || tap != nil {
		e.emulator = socket.Emulate(out, n.Emulate, random())
		out, e.lag = e.emulator, n.Emulate.Delay+n.Emulate.Jitter+reorderLag
	}
	if tap != nil {
		tap(e.emulator, e.socket.LocalAddr())
	}
	if e.streams, err = stream.NewStreams(e.player.Key, e.carry); err != nil {
		return err
	}
	node := nodes[0].Addr()
	local := socket.LocalAddrs(e.socket, node)
	e.Lock()
	defer e.Unlock()
	e.router = path.New(path.Config{
		Self: e.self, Node: nodes[0], NodeAlso: nodes[1:], STUN: stun, Local: local, Out: out, Entropy: rand.Reader,
		RelayOnly: n.RelayOnly, NoProbing: n.NoProbing,
	})
	e.nodes[0], e.admission.credential = first, n.Credential
	moved := make(chan struct{}, 1)
	if anywhere(listen) {
		e.tasks.Go(func() { e.followLocal(node, local, moved) })
	}
	if n.mapsPort(node) {
		e.tasks.Go(func() { e.mapPort(moved) })
	}
	return nil
}

// connect opens the libp2p connection to the node.
func (e *endpoint) connect(ctx context.Context, n Network) error {
	err := e.ask(ctx, func(ctx context.Context) (err error) {
		e.client, err = rendezvous.Connect(ctx, rendezvous.ClientConfig{
			Streams: e.streams, Self: e.self, Identity: wire.IdentityOf(e.player.Key), Pin: func() wire.Identity { return e.address().Identity },
			Game: e.player.Game, Credential: e.credentialFor, OnAdmission: e.admitted, OnSiblings: e.learnNodes, OnMoved: e.moveTo, OnUnfit: e.tryAnother,
			Hidden: n.RelayOnly, OnTicket: e.setTicket, OnHeld: func() { wake.Signal(e.relist) }, Logger: e.player.Logger,
		})
		return err
	})
	if err != nil {
		return err
	}
	e.Lock()
	defer e.Unlock()
	e.renew, e.turned, e.turns = e.client.Renew, e.client.Turned, e.router.Node(e.Now()).Turns
	return nil
}

func (e *endpoint) setTicket(t relay.Ticket) {
	e.Lock()
	defer e.Unlock()
	e.router.SetTicket(e.Now(), t)
}

// ask bounds one dealing with the node, and words its failure.
func (e *endpoint) ask(ctx context.Context, deal func(context.Context) error) error {
	patience, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	switch err := deal(patience); {
	case err == nil:
		return nil
	case errors.Is(err, rendezvous.ErrVersion):
		return fmt.Errorf("%w: %w", match.ErrMismatch, err)
	case errors.Is(err, rendezvous.ErrRoomFull):
		return fmt.Errorf("%w: %w", match.ErrRoomFull, err)
	case isAny(err, rendezvous.ErrWrongGame, rendezvous.ErrNoTunnels, rendezvous.ErrNotAdmitted, rendezvous.ErrExpired):
		return fmt.Errorf("%w: %w", ErrNotAdmitted, e.explainRefusal(err))
	case isAny(err, rendezvous.ErrNodeFull, rendezvous.ErrCrowded, rendezvous.ErrTooManyRooms, rendezvous.ErrGuessing, rendezvous.ErrTooOften,
		rendezvous.ErrTooLong, rendezvous.ErrRelayBudget, rendezvous.ErrDraining):
		return fmt.Errorf("%w: %w", ErrLimit, err)
	case errors.Is(err, rendezvous.ErrWrongNode):
		return fmt.Errorf("%w than %v pins; if its key was replaced, use the address that it prints now", ErrWrongNode, e.address())
	case patience.Err() != nil || errors.Is(err, rendezvous.ErrUnreachable):
		return cause(ctx, fmt.Errorf("%w from the node at %v in %v, though it was there at first; try again", match.ErrUnreachable, e.address(), askTimeout))
	default:
		return err
	}
}
