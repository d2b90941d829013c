package path

import (
	"net/netip"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/stun"
	"github.com/tandem/tandem/internal/wire"
)

const (
	maxServers = 4 // of each sort
	// Another server is a luxury, so it gets a few tries and is then left alone.
	serverTries = 5
	serverRetry = 200 * time.Millisecond
)

// stunClient asks the node for our public address at the start, before there is a
// ticket. Later the answers to binds, which are signed, keep that up to date.
//
// A transaction ID is [8 token][4 microseconds at sending], so that the answer
// to any of several tries gives the round trip.
type stunClient struct {
	message stun.Message
	tries   int
	next    time.Duration
}

// stunServer is another place to ask: a STUN server, or the node at another address.
type stunServer struct {
	addr  wire.Addr
	token uint64 // never the node's nonce, with which a server could pose as the node
	seen  netip.AddrPort
	tries int
	next  time.Duration
}

func (r *Router) sendSTUN(now time.Duration, to wire.Addr, token uint64) {
	var id [stun.TransactionIDSize]byte
	be.PutUint64(id[:], token)
	be.PutUint32(id[8:], uint32(now.Microseconds()))
	if m := &r.node.stun.message; m.Build(stun.NewTransactionIDSetter(id), stun.BindingRequest) == nil {
		r.out.Send(to, m.Raw)
	}
}

func (r *Router) tickSTUN(now time.Duration) time.Duration {
	n, c := &r.node, &r.node.stun
	if n.stats.Public.IsValid() {
		return clock.Never
	}
	if now >= c.next {
		r.sendSTUN(now, n.addr, n.nonce)
		c.next = now + retryAfter(c.tries)
		c.tries++
	}
	return c.next
}

func (r *Router) tickServers(now time.Duration) time.Duration {
	next := clock.Never
	for i := range r.servers {
		server := &r.servers[i]
		if server.seen.IsValid() || server.tries == serverTries {
			continue
		}
		if now >= server.next {
			server.tries, server.next = server.tries+1, now+serverRetry
			r.sendSTUN(now, server.addr, server.token)
		}
		next = min(next, server.next)
	}
	return next
}

func (r *Router) receiveSTUN(now time.Duration, from wire.Addr, datagram []byte) {
	n, id := &r.node, &r.node.stun.message.TransactionID
	public, ok := stun.MappedAddress(datagram, &n.stun.message)
	if !ok {
		r.dropped.Malformed++
		return
	}
	token := be.Uint64(id[:])
	switch {
	case from.Socket > 0:
		for _, l := range r.links {
			l.search.simOpenSeen(now, token, public)
		}
	case token == n.nonce && n.rank(from) >= 0:
		if from == n.addr && !n.stats.Public.IsValid() {
			n.responded()
			r.seenAt(now, public)
			n.rtt.Add(time.Duration(int32(uint32(now.Microseconds())-be.Uint32(id[8:]))) * time.Microsecond)
		}
	default:
		r.serverAnswered(now, from, token, public)
	}
}

func (r *Router) serverAnswered(now time.Duration, from wire.Addr, token uint64, public netip.AddrPort) {
	for i := range r.servers {
		if server := &r.servers[i]; server.addr == from && server.token == token {
			if !server.seen.IsValid() {
				server.seen = public
				r.announce(now)
			}
			return
		}
	}
	r.dropped.Forged++
}
