package cluster

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	joinEvery      = time.Second
	lookupPatience = 2 * time.Second
	// complainEvery spaces the warnings of a node that can reach no other.
	complainEvery = time.Minute
)

// keepJoined goes on for good, as gossip alone never mends a cluster whose parts have taken each other for dead.
func (c *Cluster) keepJoined() {
	var complained time.Time
	for first := true; ; first = false {
		seeds, err := c.seeds()
		err = errors.Join(err, c.meet(c.absent(seeds)))
		if first {
			// Until gossip reached the rest, they would deny the rooms that are opened here.
			var rest []netip.AddrPort
			for _, m := range c.others() {
				if !slices.Contains(seeds, m.gossip) {
					rest = append(rest, m.gossip)
				}
			}
			_ = c.meet(rest) // gossip makes up for it
			close(c.met)
		}
		if err != nil && len(c.config.Join) > 0 && len(c.others()) == 0 && time.Since(complained) > complainEvery {
			complained = time.Now()
			c.log.Warn("cannot reach another node of the cluster, or it has another key; still trying", "error", err)
		}
		select {
		case <-time.After(joinEvery):
		case <-c.life.Done():
			return
		}
	}
}

// seeds looks the names up each time, since nodes move.
func (c *Cluster) seeds() (seeds []netip.AddrPort, err error) {
	ctx, cancel := context.WithTimeout(c.life, lookupPatience)
	defer cancel()
	for _, seed := range c.config.Join {
		found, failure := Resolve(ctx, seed)
		seeds = append(seeds, found...)
		err = errors.Join(err, failure)
	}
	return seeds, err
}

// Resolve returns every address of a HOST:PORT, those of IPv4 first.
func Resolve(ctx context.Context, address string) (addrs []netip.AddrPort, err error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, err
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	for _, ip := range ips {
		addrs = append(addrs, netip.AddrPortFrom(ip.Unmap(), uint16(port)))
	}
	slices.SortFunc(addrs, netip.AddrPort.Compare)
	return addrs, err
}

// meet swaps lists of members with all at once, so that a dead one holds up no other.
func (c *Cluster) meet(nodes []netip.AddrPort) error {
	var meetings sync.WaitGroup
	errs := make([]error, len(nodes))
	for i, node := range nodes {
		meetings.Go(func() { _, errs[i] = c.list.Join([]string{node.String()}) })
	}
	meetings.Wait()
	return errors.Join(errs...)
}
