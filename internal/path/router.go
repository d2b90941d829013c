package path

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/congestion"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// maxLinks is a few more than a room has members. It leaves over a third of the indexes free, so that
	// one is not reused while packets for its last link are still about.
	maxLinks = 160
)

// Errors of KeyShare.
var (
	ErrTooManyLinks = errors.New("path: too many links; remove one first")
	ErrBadID        = errors.New("path: a link needs the ID of another member")
)

// Config is what a Router needs: Self, Node, Out and Entropy at least.
type Config struct {
	Self     wire.ID
	Node     netip.AddrPort
	NodeAlso []netip.AddrPort // the node's other addresses, in the order in which to try them
	STUN     []netip.AddrPort // more servers to ask for our address; the first 4 are used
	Local    []netip.AddrPort // our LAN and IPv6 addresses, named to the others; the first 8 are used
	Out      wire.Sockets
	Entropy  io.Reader // for keys: crypto/rand.Reader, except in a simulation

	// Pairer is set in a browser, whose Out opens data channels; see channel.go.
	Pairer Pairer

	// RelayOnly keeps our addresses from the other members: we exchange datagrams
	// with the node alone. The ticket must be for a relay.Grant that is Hidden.
	RelayOnly bool
	// NoProbing rules out searching for ports with many sockets, by either side.
	NoProbing bool
}

// Channel tells apart the kinds of payload on a link. The caller may use 1 to 7.
type Channel byte

const (
	// Stream carries pieces of libp2p's packets.
	Stream Channel = 0
	// Bulk is for large transfers. It gives way to all other channels.
	Bulk Channel = 5
)

// beats reports whether a channel's payloads come once a tick, so that their pace tells the far side how soon to take
// silence for a failure.
func (ch Channel) beats() bool { return ch != Stream && ch != Bulk }

// Delivery is a payload that has arrived.
type Delivery struct {
	// From is proved, except on Stream, where libp2p has to prove it.
	From    wire.ID
	Channel Channel
	Payload []byte // points into the datagram
}

// Router holds one member's links to the others and to the node.
type Router struct {
	self    wire.ID
	options facts
	out     wire.Sockets
	entropy io.Reader
	tokens  *rand.ChaCha8
	err     error // from entropy, in New

	pairer   Pairer
	pairings uint64 // so far, which gives each its address

	local   []netip.AddrPort
	mapped  netip.AddrPort
	servers []stunServer
	sockets sockets
	pool    pool
	probed  map[netip.Addr]probing

	node       nodeLink
	host       wire.ID
	links      []*link // in the order of their key shares
	byID       map[wire.ID]*link
	byIndex    [256]*link
	nextIndex  byte
	deadline   time.Duration
	dropped    Dropped
	uplink     congestion.Uplink
	overloaded bool
	group      group

	// A packet is built after relay.HeaderSize spare bytes, so that any route can
	// take it. The host's seal goes round a copy, in outer.
	buf, outer [wire.MaxDatagram]byte
}

// New returns a Router whose first Tick is due at once. If c.Entropy fails,
// KeyShare says so.
func New(c Config) *Router {
	r := &Router{
		self:    c.Self,
		local:   slices.Clone(c.Local[:min(len(c.Local), maxLocal)]),
		options: facts(bit(c.RelayOnly, byte(isRelayOnly)) | bit(c.NoProbing, byte(isNotProbing)) | bit(c.Pairer != nil, byte(isBrowser))),
		pairer:  c.Pairer,
		out:     c.Out,
		entropy: c.Entropy,
		probed:  make(map[netip.Addr]probing),
		byID:    make(map[wire.ID]*link),
	}
	var seed [32]byte
	if _, err := io.ReadFull(c.Entropy, seed[:]); err != nil {
		r.err = fmt.Errorf("path: drawing a seed: %w", err)
	}
	r.tokens = rand.NewChaCha8(seed)
	r.group = group{window: r.uplink.Open(), lastCopy: clock.LongAgo}
	first := newKnown(append([]netip.AddrPort{c.Node}, c.NodeAlso...))
	node := first.addrs
	r.node = nodeLink{carriers: newCarriers(node), known: []known{first}, addr: wire.Addr{AddrPort: node[0]}, nonce: r.tokens.Uint64(), asked: clock.LongAgo}
	if !c.RelayOnly && !r.isBrowser() {
		for _, a := range slices.Concat(node[1:], c.STUN[:min(len(c.STUN), maxServers)]) {
			if wire.Unmap(a).Addr().Is4() || r.hasIPv6() {
				r.servers = append(r.servers, stunServer{addr: wire.Addr{AddrPort: wire.Unmap(a)}, token: r.tokens.Uint64()})
			}
		}
	}
	return r
}

// KeyShare begins a link, or returns the key share that began it.
func (r *Router) KeyShare(to wire.ID) (KeyShare, error) {
	switch l := r.byID[to]; {
	case l != nil:
		return l.ours, nil
	case r.err != nil:
		return KeyShare{}, r.err
	case to == wire.Node || to == r.self:
		return KeyShare{}, ErrBadID
	case len(r.links) == maxLinks:
		return KeyShare{}, ErrTooManyLinks
	}
	for r.byIndex[r.nextIndex] != nil {
		r.nextIndex++
	}
	ours := KeyShare{index: r.nextIndex}
	if _, err := io.ReadFull(r.entropy, ours.key[:]); err != nil {
		return KeyShare{}, fmt.Errorf("path: drawing a key: %w", err)
	}
	tx, err := newBox(ours)
	if err != nil {
		return KeyShare{}, err
	}
	l := newLink(r, to, ours, tx)
	r.nextIndex++
	r.links = append(r.links, l)
	r.byID[to] = l
	r.byIndex[ours.index] = l
	return ours, nil
}

// Conceal keeps our addresses from one member, as Config.RelayOnly does from all. Call it between
// KeyShare and Accept. The node must not tell that member either.
func (r *Router) Conceal(from wire.ID) {
	if l := r.byID[from]; l != nil {
		l.concealed, l.holes.theirs = true, isRelayOnly
	}
}

// Accept completes the link that KeyShare began, and starts punching. Only the
// first call counts: for new keys, Remove the link and begin again.
func (r *Router) Accept(now time.Duration, from wire.ID, theirs KeyShare) {
	l := r.byID[from]
	if l == nil || l.accepted {
		return
	}
	rx, err := newBox(theirs)
	if err != nil {
		return // cannot be: the same call worked in KeyShare
	}
	l.rx, l.theirIndex, l.accepted, l.began = rx, theirs.index, true, now
	r.wake(l.tick(now))
}

// Remove forgets a link and its keys.
func (r *Router) Remove(id wire.ID) {
	l := r.byID[id]
	if l == nil {
		return
	}
	delete(r.byID, id)
	r.uplink.Close(l.window)
	r.group.delist(&l.listener)
	r.byIndex[l.ours.index] = nil
	r.links = slices.DeleteFunc(r.links, func(x *link) bool { return x == l })
	l.search.closePool()
	r.sweep()
}

// Send sends a payload, or drops it as a network would: if it is longer than
// wire.MaxPayload, or if it needs a seal and the link is not accepted.
//
// Stream alone can go without a seal, since libp2p protects it: to the node, and
// through the relay and the host to a member that has not yet shown that it has
// our key.
func (r *Router) Send(now time.Duration, to wire.ID, ch Channel, payload []byte) {
	if len(payload) > wire.MaxPayload || ch > channelMask {
		return
	}
	switch l := r.byID[to]; {
	case ch == Stream && (l == nil || l.stats.PacketsReceived == 0):
		if l != nil {
			l.use(now)
		}
		r.sendPiece(now, to, payload)
	case l != nil && l.accepted:
		l.send(now, frame{channel: ch, body: payload})
	}
}

// Receive takes any datagram from the socket, and decrypts it in place.
func (r *Router) Receive(now time.Duration, from wire.Addr, datagram []byte) (Delivery, bool) {
	if len(datagram) < 2 || len(datagram) > wire.MaxDatagram {
		r.dropped.Malformed++
		return Delivery{}, false
	}
	switch kind := datagram[0]; {
	case !r.sockets.has(from.Socket): // it has been released, and an answer would open it again
	case kind == wire.KindSealed && r.relayOnly(): // to act on it would show that we are here
	case kind == wire.KindSealed:
		return r.receiveSealed(now, origin{route: direct, addr: from}, datagram)
	case wire.IsSTUN(datagram):
		r.receiveSTUN(now, from, datagram)
	case kind != wire.KindRelayed && kind != wire.KindStream && kind != wire.KindRelay:
		r.dropped.Malformed++
	case r.node.rank(from) < 0 && r.node.numberOf(from) < 0:
		r.dropped.Forged++
	case !r.node.ours(from) && kind != wire.KindRelay: // from the node that we have left
	case kind == wire.KindRelayed:
		return r.receiveForwarded(now, origin{route: relayed, addr: from}, datagram)
	case kind == wire.KindStream:
		return Delivery{From: wire.Node, Payload: datagram[1:]}, true
	case relay.IsCopied(datagram):
		if r.node.ours(from) {
			return r.receiveCopied(now, from, datagram)
		}
	default:
		r.receiveReply(now, from, datagram)
	}
	return Delivery{}, false
}

// origin is where a sealed packet came from.
type origin struct {
	route  route
	addr   wire.Addr // of the last hop
	sender wire.ID   // as its forwarder says, if it had one
}

func (r *Router) receiveForwarded(now time.Duration, o origin, datagram []byte) (Delivery, bool) {
	sender, inner, ok := relay.Unwrap(datagram)
	switch {
	case !ok:
		r.dropped.Malformed++
		return Delivery{}, false
	case inner[0] == wire.KindStream:
		return Delivery{From: sender, Payload: inner[1:]}, true
	}
	o.sender = sender
	return r.receiveSealed(now, o, inner)
}

func (r *Router) receiveSealed(now time.Duration, o origin, datagram []byte) (Delivery, bool) {
	if len(datagram) <= headerSize+tagSize {
		r.dropped.Malformed++
		return Delivery{}, false
	}
	switch l := r.byIndex[datagram[1]]; {
	case l == nil || o.route != direct && o.sender != l.id:
		r.dropped.Forged++
	case l.concealed && o.route == direct: // to act on it would show that we are here
	case l.accepted: // if not, it has merely overtaken its key share
		return l.receive(now, o, datagram)
	}
	return Delivery{}, false
}

// Tick does what has fallen due. It is harmless when nothing has.
func (r *Router) Tick(now time.Duration) {
	if now < r.deadline {
		return
	}
	r.deadline = r.tickNode(now)
	for _, l := range r.links {
		if l.accepted {
			r.wake(l.tick(now))
		}
	}
	r.sweep()
}

// Deadline is when Tick should next be called. Any other call may bring it forward.
func (r *Router) Deadline() time.Duration { return r.deadline }

func (r *Router) wake(at time.Duration) { r.deadline = min(r.deadline, at) }
