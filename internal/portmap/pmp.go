package portmap

import (
	"cmp"
	"context"
	"net/netip"
	"time"

	natpmp "github.com/jackpal/go-nat-pmp"
)

// pmp is a NAT-PMP gateway. Its library takes no context, so each exchange has
// half of a request's time, in which it is tried twice.
type pmp struct {
	client   *natpmp.Client
	external uint16
}

func findPMP(router netip.Addr) (gateway, error) {
	client := natpmp.NewClientWithTimeout(router.AsSlice(), requestTimeout/2)
	if _, err := client.GetExternalAddress(); err != nil {
		return nil, err
	}
	return &pmp{client: client}, nil
}

func (p *pmp) forward(_ context.Context, port uint16) (netip.AddrPort, time.Duration, error) {
	address, err := p.client.GetExternalAddress()
	if err != nil {
		return netip.AddrPort{}, 0, err
	}
	mapping, err := p.client.AddPortMappingWithDuration("udp", int(port), int(cmp.Or(p.external, port)), lease)
	if err != nil {
		return netip.AddrPort{}, 0, err
	}
	p.external = mapping.MappedExternalPort
	return netip.AddrPortFrom(netip.AddrFrom4(address.ExternalIPAddress), p.external),
		time.Duration(mapping.PortMappingLifetimeInSeconds) * time.Second, nil
}

// remove asks for a lifetime of zero: RFC 6886, 3.4.
func (p *pmp) remove(_ context.Context, port uint16) error {
	_, err := p.client.AddPortMapping("udp", int(port), 0, 0)
	return err
}
