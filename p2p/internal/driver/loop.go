package driver

import (
	"encoding/binary"
	"net/netip"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/nodeclient"
	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match"
	"github.com/tandem/tandem/p2p/internal/match/control"
)

// Loop is one peer's router, match and client of the node, and what passes between them.
type Loop struct {
	// Router is for the platform to tell of its addresses, and to send its streams' pieces with.
	Router *path.Router
	// Match is nil until the node has been reached, and for a visit.
	Match *match.Match

	config   Config
	platform Platform
	self     wire.ID
	client   *nodeclient.Client
	turns    int // from one node to another, as the router last counted them

	members    connections
	nodes      nodes
	credential credential
	listing    listing
	ownNode    ownNode

	pauseAt time.Duration // see Control
	paused  bool

	leaveAt time.Duration // when Close may give the entry up; clock.Never before Close
	left    bool
}

// NewLoop begins to look for the node. The player must have a key.
func NewLoop(c Config, p Platform) *Loop {
	l := &Loop{config: c, platform: p, leaveAt: clock.Never, pauseAt: clock.Never}
	for l.self == wire.Node {
		_ = binary.Read(p.Entropy, binary.LittleEndian, &l.self) // it never fails
	}
	l.Router = path.New(path.Config{
		Self: l.self, Node: p.FirstAddrs[0], NodeAlso: p.FirstAddrs[1:], STUN: p.STUN, Local: p.Local, Out: p.Sockets, Entropy: p.Entropy,
		RelayOnly: c.RelayOnly, NoProbing: c.NoProbing, Pairer: p.Pairer,
	})
	l.members = newConnections(p.Streams)
	l.nodes = nodes{router: l.Router, clock: p.Clock, resolver: p.Resolver, logger: c.Player.Logger, given: p.Nodes}
	l.nodes.byNumber[0] = p.First
	l.credential = credential{text: c.Credential, expiresAt: clock.Never}
	l.client = nodeclient.New(nodeclient.Config{
		Dialer: p.Streams, Entropy: p.Entropy, Self: l.self, Identity: wire.IdentityOf(c.Player.Key), Hidden: c.RelayOnly,
		Game: c.Player.Game, Logger: c.Player.Logger,
		Pin: func() wire.Identity { return l.nodes.present().Identity },
		Credential: func(node wire.Identity) string {
			// A port that a member has named is not one that the game trusts, even on this machine.
			return l.credential.shownTo(node, l.Router.Node(p.Clock.Now()).Loopback && !l.ownNode.taken.IsValid())
		},
		OnAdmission: func(life time.Duration, refusal error) {
			l.credential.heard(p.Clock.Now(), l.nodes.present(), life, refusal)
		},
		OnTicket:   func(t relay.Ticket) { l.Router.SetTicket(p.Clock.Now(), t) },
		OnEmbedded: func() { l.ownNode.embedded = true },
		OnSiblings: l.learnNodes, OnMoved: l.moveTo, OnUnfit: l.nodes.tryAnother, OnHeld: l.listing.refresh,
	})
	l.listing = listing{client: l.client, spectator: c.Player.Spectate, logger: c.Player.Logger}
	l.ownNode.Loop = l
	l.learnNodes(p.Nodes)
	return l
}

func (l *Loop) learnNodes(addresses []signalling.Address) {
	l.credential.trust(addresses...)
	l.nodes.learn(addresses)
}

// moveTo turns to the node that ours has sent us to.
func (l *Loop) moveTo(node signalling.Address) {
	l.platform.Resolver.Resolve(node, func(now time.Duration, addrs []netip.AddrPort, err error) {
		if !l.client.MovingTo(node) {
			return
		}
		if err == nil {
			l.credential.trust(node)
			l.Router.UseNode(now, l.nodes.add(node, addrs))
		}
		l.client.Moved(now, err)
	})
}

// Self is the peer's name in its room.
func (l *Loop) Self() wire.ID { return l.self }

// Members is the connections to the others, as the match has them.
func (l *Loop) Members() control.Streams { return &l.members }

// Receive takes a datagram, which it may overwrite.
func (l *Loop) Receive(now time.Duration, from wire.Addr, datagram []byte) {
	if now >= l.pauseAt {
		return
	}
	switch d, ok := l.Router.Receive(now, from, datagram); {
	case !ok:
	case d.Channel == path.Stream:
		l.platform.Streams.Deliver(d.From, d.Payload)
	case l.Match != nil:
		l.Match.Deliver(now, d)
	}
}

// Deadline is when Tick is next due. Any call of the Loop, its Router or its Match may bring it forward.
func (l *Loop) Deadline() time.Duration {
	if l.paused {
		return clock.Never
	}
	deadline := min(l.Router.Deadline(), l.client.Deadline(), l.credential.expiresAt, l.listing.deadline(), l.ownNode.deadline())
	if l.Match != nil {
		deadline = min(deadline, l.Match.Deadline())
	}
	if !l.left && l.members.ended() {
		deadline = min(deadline, l.leaveAt)
	}
	return deadline
}

// Tick does whatever is due. It may be called at any time.
func (l *Loop) Tick(now time.Duration) {
	l.paused = now >= l.pauseAt
	if l.paused {
		return
	}
	l.Router.Tick(now)
	if l.Match != nil {
		l.Match.Tick(now)
	}
	node := l.Router.Node(now)
	if node.Turns != l.turns {
		l.turns = node.Turns
		l.client.Turned(now)
	} else if node.Rejected {
		l.client.Renew()
	}
	l.credential.tick(now, node.Rationed)
	l.listing.tick(now)
	l.ownNode.tick(now)
	l.client.Tick(now)
	if !l.left && now >= l.leaveAt && l.members.ended() {
		l.left = true
		l.client.Close()
	}
}

// Opened implements wire.ConnHandler.
func (l *Loop) Opened(now time.Duration, c wire.Conn, identity wire.Identity) {
	if c.Remote() == wire.Node {
		l.client.Opened(now, c, identity)
	} else if l.members.opened(c, l.Match != nil && l.Match.Accepts(c.Remote(), identity)) {
		l.Match.Connected(now, c.Remote(), identity)
	}
}

// Received implements wire.ConnHandler.
func (l *Loop) Received(now time.Duration, c wire.Conn, message []byte) {
	if c.Remote() == wire.Node {
		l.client.Received(now, c, message)
	} else if l.members.inUse(c) {
		l.Match.Message(now, c.Remote(), message)
	}
}

// Closed implements wire.ConnHandler.
func (l *Loop) Closed(now time.Duration, c wire.Conn, cause error) {
	if c.Remote() == wire.Node {
		l.client.Closed(now, c, cause)
	} else if l.members.closed(c) {
		l.config.Player.Logger.Debug("no connection to a peer", "error", cause)
		l.Match.Disconnected(now, c.Remote())
	}
}

// Close begins to end the Loop, which must keep running until it has Left. It works inwards, so that
// goodbyes still find the relay: first the members' connections end, and then, no sooner than at a
// given time, the entry at the node.
func (l *Loop) Close(leaveAt time.Duration) {
	l.leaveAt, l.pauseAt, l.paused = leaveAt, clock.Never, false
	l.members.shut()
	l.listing.follow(nil)
}

// GiveUpEntry ends the entry at the node at once, and with it the relay. It is for a platform that cannot wait for Close.
func (l *Loop) GiveUpEntry() {
	l.listing.follow(nil)
	l.client.Close()
}

// Left reports whether Close has given the entry up. Only that goodbye may still be on its way.
func (l *Loop) Left() bool { return l.left }
