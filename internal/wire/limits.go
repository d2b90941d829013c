package wire

import "net/netip"

// SourceOf returns what one subscriber is likely to have: an IPv4 address or an IPv6 /64.
func SourceOf(ip netip.Addr) netip.Prefix {
	source, _ := ip.Prefix(min(ip.BitLen(), 64)) // the length is in range
	return source
}

// ConnLimits bound a node's connections: in all, and from one IPv4 address or IPv6 /64.
type ConnLimits struct{ Conns, PerSource int }

// ConnCounter holds a set of connections to its Limits. It is not safe for concurrent use.
type ConnCounter struct {
	Limits ConnLimits

	total    int
	bySource map[netip.Prefix]int
}

// Add counts a connection from an address, and reports false if the limits have no room for it.
func (c *ConnCounter) Add(from netip.Addr) bool {
	source := SourceOf(from)
	if c.total >= c.Limits.Conns || c.bySource[source] >= c.Limits.PerSource {
		return false
	}
	if c.bySource == nil {
		c.bySource = map[netip.Prefix]int{}
	}
	c.total++
	c.bySource[source]++
	return true
}

// Remove undoes an Add that has succeeded.
func (c *ConnCounter) Remove(from netip.Addr) {
	source := SourceOf(from)
	c.total--
	c.bySource[source]--
	if c.bySource[source] == 0 {
		delete(c.bySource, source)
	}
}

// Sources is how many have a connection.
func (c *ConnCounter) Sources() int { return len(c.bySource) }
