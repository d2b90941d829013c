package path

import (
	"net/netip"
	"time"

	"github.com/pion/stun/v2"
)

// stunClient asks the node for our public address at launch, before there is a
// ticket. Later the answers to binds, which are signed, keep that up to date.
//
// A transaction ID is [8 nonce][4 microseconds at sending], so that the answer
// to any of several tries gives the round trip.
type stunClient struct {
	message stun.Message
	tries   int
	next    time.Duration
}

func (r *Router) tickSTUN(now time.Duration) time.Duration {
	n, c := &r.node, &r.node.stun
	if n.stats.Public.IsValid() {
		return never
	}
	if now >= c.next {
		var id [stun.TransactionIDSize]byte
		be.PutUint64(id[:], n.nonce)
		be.PutUint32(id[8:], uint32(now.Microseconds()))
		if c.message.Build(stun.NewTransactionIDSetter(id), stun.BindingRequest) == nil {
			r.out.Send(n.addr, c.message.Raw)
		}
		c.next = now + retryAfter(c.tries)
		c.tries++
	}
	return c.next
}

func (r *Router) receiveSTUN(now time.Duration, datagram []byte) {
	n, m := &r.node, &r.node.stun.message
	public, ok := mappedAddress(datagram, m)
	switch {
	case !ok:
		r.dropped.Malformed++
	case be.Uint64(m.TransactionID[:]) != n.nonce:
		r.dropped.Forged++
	case !n.stats.Public.IsValid():
		n.stats.Answered, n.stats.Public = true, public
		n.rtt.Add(time.Duration(int32(uint32(now.Microseconds())-be.Uint32(m.TransactionID[8:]))) * time.Microsecond)
	}
}

// mappedAddress decodes a successful answer into m.
func mappedAddress(datagram []byte, m *stun.Message) (netip.AddrPort, bool) {
	if stun.Decode(datagram, m) != nil || m.Type != stun.BindingSuccess {
		return netip.AddrPort{}, false
	}
	// The library slices the value before it checks its length.
	if v, err := m.Get(stun.AttrXORMappedAddress); err != nil || len(v) != 4+4 && len(v) != 4+16 {
		return netip.AddrPort{}, false
	}
	var mapped stun.XORMappedAddress
	if mapped.GetFrom(m) != nil {
		return netip.AddrPort{}, false
	}
	ip, ok := netip.AddrFromSlice(mapped.IP)
	return netip.AddrPortFrom(ip.Unmap(), uint16(mapped.Port)), ok
}
