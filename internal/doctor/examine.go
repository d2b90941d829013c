package doctor

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// lookupTimeout and surveyTimeout add up to what a person will wait. The
	// second lets a lost SYN be repeated.
	lookupTimeout = 2500 * time.Millisecond
	surveyTimeout = 2500 * time.Millisecond
)

// Examine asks a node, and any STUN servers, what they see of this machine. That
// nobody answers is a finding, and no error.
func Examine(ctx context.Context, node signalling.Address, servers []signalling.Address) (Report, error) {
	report := Report{Node: node.String(), NAT: UnknownNAT}
	found, errs := resolve(ctx, append([]signalling.Address{node}, servers...))
	if errs[0] != nil {
		report.IPv6 = slices.ContainsFunc(socket.InterfaceAddrs(), isPublic6)
		report.Advice = []string{"The node's name cannot be looked up. Check its spelling, and that this machine is online."}
		return report, ctx.Err()
	}

	if !found[0][0].Addr().IsLoopback() {
		if nat64, _ := socket.FindNAT64(ctx); nat64.Prefix.IsValid() {
			report.NAT64 = nat64.Prefix.String()
			for i := range found {
				found[i] = socket.Translate(found[i], nat64.To6)
			}
		}
	}
	var s survey
	for _, addr := range found[0] {
		s.targets = append(s.targets, target{addr: wire.Addr{AddrPort: addr}, node: true}, target{addr: wire.Addr{AddrPort: addr, TCP: true}, node: true})
	}
	for _, server := range found[1:] {
		for _, addr := range server[:min(len(server), 2)] { // one of each family, if it has both
			s.targets = append(s.targets, target{addr: wire.Addr{AddrPort: addr}})
		}
	}
	own := socket.InterfaceAddrs()
	var listen netip.AddrPort
	if ip := found[0][0].Addr(); ip.IsLoopback() {
		listen = netip.AddrPortFrom(ip, 0)
		own = append(own, ip)
		s.targets = slices.DeleteFunc(s.targets, func(t target) bool { return t.addr.AddrPort.Addr().Is4() != ip.Is4() })
	}
	patience, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	versions := askVersions(patience, listen, s.targets)
	bound, err := s.run(patience, listen)
	report.Versions = <-versions
	if err != nil {
		return report, err
	}

	report.conclude(s.targets, own, bound.Port())
	for i, server := range servers {
		if !slices.ContainsFunc(s.targets, func(t target) bool { return t.public.IsValid() && slices.Contains(found[1+i], t.addr.AddrPort) }) {
			report.silent = append(report.silent, server.String())
		}
	}
	report.noIPv4 = report.NAT64 == "" && report.IPv6 && !slices.ContainsFunc(own, netip.Addr.Is4) &&
		!slices.ContainsFunc(found[0], func(a netip.AddrPort) bool { return a.Addr().Is6() })
	report.advise()
	return report, ctx.Err()
}

func resolve(ctx context.Context, hosts []signalling.Address) ([][]netip.AddrPort, []error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	found, errs := make([][]netip.AddrPort, len(hosts)), make([]error, len(hosts))
	var lookups sync.WaitGroup
	for i, host := range hosts {
		lookups.Go(func() { found[i], errs[i] = socket.Resolve(ctx, host.Host, host.Port) })
	}
	lookups.Wait()
	return found, errs
}

func isPublic6(ip netip.Addr) bool { return ip.Is6() && ip.IsGlobalUnicast() && !ip.IsPrivate() }

// conclude is given the node's targets first, and among them IPv4 first, which a match prefers too.
func (r *Report) conclude(targets []target, own []netip.Addr, port uint16) {
	r.IPv6 = slices.ContainsFunc(own, isPublic6)
	var seen []target
	for _, t := range targets {
		if t.answers > 0 {
			if !r.UDP && (!t.addr.TCP || !r.TCP) {
				r.RTTMS = float64(t.rtt.Microseconds()) / 1000
			}
			r.UDP, r.TCP = r.UDP || !t.addr.TCP, r.TCP || t.addr.TCP
		}
		if t.public.IsValid() {
			r.IPv6 = r.IPv6 || t.public.Addr().Is6()
			if len(seen) == 0 || t.public.Addr().Is4() == seen[0].public.Addr().Is4() {
				seen = append(seen, t)
			}
			r.onlySTUN = r.onlySTUN || t.node && t.answers == 0
		}
	}
	if len(seen) > 0 {
		r.PublicAddress = seen[0].public.String()
		r.NAT = classify(seen, own, port)
		r.nearby = seen[0].public.Addr().IsLoopback() || seen[0].public.Addr().IsPrivate()
	}
}

// classify compares what several have seen of one socket. Two ports of one
// machine that agree prove nothing, as a NAT may map by the address alone.
func classify(seen []target, own []netip.Addr, port uint16) NAT {
	outside := slices.DeleteFunc(slices.Clone(seen), func(t target) bool {
		return t.public.Port() == port && slices.Contains(own, t.public.Addr())
	})
	switch {
	case len(outside) == 0:
		return NoNAT
	case slices.ContainsFunc(outside, func(t target) bool { return t.public != outside[0].public }):
		return Symmetric
	case slices.ContainsFunc(outside, func(t target) bool { return t.addr.AddrPort.Addr() != outside[0].addr.AddrPort.Addr() }):
		return Cone
	}
	return UnknownNAT
}
