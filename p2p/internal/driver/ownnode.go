package driver

import (
	"net/netip"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/event"
)

const (
	// reviewEvery is how often a member looks at its room's own node.
	reviewEvery = 250 * time.Millisecond
	// replaceAfter is how long the host bears with a node that the router has found silent. Replacing it
	// ends the invitation that people have.
	replaceAfter = 1500 * time.Millisecond
	// offerEvery paces the host's word of its node, which goes in a datagram, and its tries to start one.
	offerEvery = time.Second
)

// ownNode keeps a room open to joiners when its node runs inside a member, and so ends with that. The host
// then starts another, and the guests follow. Only a node can say that it is of this kind, so no host can
// draw its guests away from a node that a game's maker runs. The host also announces the room, if it is public.
type ownNode struct {
	*Loop
	embedded bool // as our node has said

	due, offerDue time.Duration
	heard         time.Duration  // when the node was last not silent
	served        netip.AddrPort // the node that we have started in place of another
	offered       netip.AddrPort // the one that the host has last named
	taken         netip.AddrPort // the one that we have last turned to
	invited       string         // the node that the game's invitation names; empty while that is the first
}

// deadline is clock.Never for a peer that hides its address, which a member's node would see.
func (o *ownNode) deadline() time.Duration {
	if !o.embedded || o.platform.LAN == nil || o.config.RelayOnly || o.listing.match == nil {
		return clock.Never
	}
	return o.due
}

func (o *ownNode) tick(now time.Duration) {
	if now < o.deadline() {
		return
	}
	o.due = now + reviewEvery
	node, silent := o.Router.NodeAddr(now)
	if !silent {
		o.heard = now
	}
	entry, open := o.Match.Listing()
	switch {
	case !open:
	case entry.Host:
		o.offered = netip.AddrPort{}
		o.provide(now, node)
	case o.offered.IsValid() && o.offered != o.taken && o.offered != node:
		o.turnTo(now, o.offered)
	}
	var public *signalling.Listed
	if open && entry.Advert != nil && !silent {
		public = &signalling.Listed{Code: entry.Code, Advert: *entry.Advert}
	}
	o.platform.LAN.Announce(o.config.Player.Game, node, public)
	// The router may also have gone back to an earlier node by itself.
	if o.taken.IsValid() && o.nodes.present().String() != o.invited {
		o.invited = o.nodes.present().String()
		o.Match.Notify(event.CodeChanged, "", "")
	}
}

// provide starts a node if the room's has gone, and tells the guests of it.
func (o *ownNode) provide(now time.Duration, node netip.AddrPort) {
	if now < o.offerDue {
		return
	}
	if now-o.heard >= replaceAfter {
		o.offerDue = now + offerEvery
		served, err := o.platform.LAN.ServeNode(node.Addr())
		if err != nil {
			o.config.Player.Logger.Warn("the room's node has gone, and none can be started here", "error", err)
			return
		}
		if served != node {
			o.turnTo(now, served)
		}
		o.served, node = served, served
	}
	if node == o.served {
		o.offerDue = now + offerEvery
		o.Match.OfferNode(now, node.Port())
	}
}

// offer takes the host's word of its node. The address is the one at which the host has answered us, so it
// cannot aim us at anyone else.
func (o *ownNode) offer(host wire.ID, port uint16) {
	if ip, ok := o.Router.DirectAddr(host); ok {
		o.offered = netip.AddrPortFrom(ip, port)
	}
}

func (o *ownNode) turnTo(now time.Duration, node netip.AddrPort) {
	o.config.Player.Logger.Info("the room has a new node", "node", node)
	o.taken, o.heard = node, now
	o.Router.UseNode(now, o.nodes.add(signalling.Address{Host: node.Addr().String(), Port: node.Port()}, []netip.AddrPort{node}))
	o.client.Turned(now)
}
