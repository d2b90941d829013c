package main

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"net/netip"
	"os"
	"sync/atomic"
	"time"

	"github.com/tandem/tandem/internal/nodeclient"
	"github.com/tandem/tandem/internal/nodetest"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/stream"
	"github.com/tandem/tandem/internal/wire"
)

// startRelayNode starts a node, and puts each pair of clients in a room.
func startRelayNode(ctx context.Context, c *relayProcess, profile string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	process, err := startChild(self, "relay", "node", profile)
	if err != nil {
		return err
	}
	c.onStop(process.stop)
	var address string
	c.pid, c.allocations = process.Process.Pid, func() (count uint64, err error) {
		line, _, err := process.ask([]byte("\n"))
		if err == nil {
			_, err = fmt.Sscan(string(line), &address, &count)
		}
		return count, err
	}
	if _, err := c.allocations(); err != nil {
		return fmt.Errorf("the node did not start: %w", err)
	}
	node, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	for range relayClients / 2 {
		_, room, _ := ed25519.GenerateKey(nil)
		for id := wire.ID(1); id <= 2; id++ {
			ticket, err := c.register(ctx, node, room, id)
			if err == nil {
				err = c.bind(node, ticket, 3-id)
			}
			if err != nil {
				return fmt.Errorf("entering a room: %w", err)
			}
		}
	}
	return nil
}

// register keeps a connection to the node, as a player does, on a socket of its own.
func (c *relayProcess) register(ctx context.Context, node netip.AddrPort, room ed25519.PrivateKey, id wire.ID) (*relay.Ticket, error) {
	var receiver atomic.Pointer[stream.Streams]
	socket, err := socket.Listen(netip.AddrPortFrom(loopbackIP, 0), func(_ wire.Addr, datagram []byte) {
		if streams := receiver.Load(); streams != nil && len(datagram) > 0 {
			streams.Deliver(wire.Node, datagram[1:])
		}
	})
	if err != nil {
		return nil, err
	}
	c.onStop(func() { _ = socket.Close() })
	_, key, _ := ed25519.GenerateKey(nil)
	streams, err := stream.NewStreams(key, func(_ wire.ID, piece []byte) {
		socket.Send(wire.Addr{AddrPort: node}, append([]byte{wire.KindStream}, piece...))
	})
	if err != nil {
		return nil, err
	}
	c.onStop(streams.Close)
	receiver.Store(streams)

	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	var ticket atomic.Pointer[relay.Ticket]
	client, err := nodetest.Connect(ctx, streams, nodeclient.Config{
		Self: id, Identity: wire.IdentityOf(key), OnTicket: func(t relay.Ticket) { ticket.Store(&t) },
	})
	if err != nil {
		return nil, err
	}
	c.onStop(client.Close)
	_, err = client.Register(ctx, room, signalling.Role{Host: id == 1}, nil)
	return ticket.Load(), err
}

func (c *relayProcess) bind(node netip.AddrPort, ticket *relay.Ticket, partner wire.ID) error {
	client, err := c.newClient()
	if err != nil {
		return err
	}
	if err := client.connect(node.Port()); err != nil {
		return err
	}
	client.packet = append(make([]byte, relay.HeaderSize), relayBody...)
	relay.PutHeader(client.packet, partner)
	client.want = client.packet // the header names the partner both ways
	key, request := relay.NewKey(*ticket), relay.Bind{}
	for _, want := range []relay.Op{relay.OpChallenge, relay.OpBound} {
		if err := client.ask(request.Build(nil, key), func(answer []byte) bool {
			reply, err := relay.ParseReply(answer, key)
			request.Cookie = reply.Cookie
			return err == nil && reply.Op == want
		}); err != nil {
			return err
		}
	}
	return nil
}
