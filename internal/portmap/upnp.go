package portmap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/huin/goupnp/soap"
)

// The faults that another request can get round.
const (
	invalidArgs   = 402 // some routers say this for onlyPermanent
	noSuchEntry   = 714
	portTaken     = 718
	onlyPermanent = 725
	portReserved  = 729
)

const (
	// forwardTries allows for a refused lease, and several ports that are taken.
	forwardTries = 6
	// label is how our mappings are described in the router's list.
	label = "Tandem"
)

// connection is what the three kinds of WAN connection service have in common.
type connection interface {
	GetExternalIPAddressCtx(ctx context.Context) (string, error)
	AddPortMappingCtx(ctx context.Context, remote string, external uint16, protocol string,
		internal uint16, client string, enabled bool, description string, seconds uint32) error
	DeletePortMappingCtx(ctx context.Context, remote string, external uint16, protocol string) error
	GetSpecificPortMappingEntryCtx(ctx context.Context, remote string, external uint16, protocol string) (
		internal uint16, client string, enabled bool, description string, seconds uint32, err error)
	GetGenericPortMappingEntryCtx(ctx context.Context, index uint16) (remote string, external uint16, protocol string,
		internal uint16, client string, enabled bool, description string, seconds uint32, err error)
}

// upnp is an Internet Gateway Device.
type upnp struct {
	connection
	self     netip.Addr
	external uint16 // of the mapping that is ours, or may be; 0 for none
	seconds  uint32 // 0 once it has refused all but a permanent lease
}

func (u *upnp) forward(ctx context.Context, port uint16) (netip.AddrPort, time.Duration, error) {
	text, err := u.GetExternalIPAddressCtx(ctx)
	if err != nil {
		return netip.AddrPort{}, 0, quoted(err)
	}
	ip, err := netip.ParseAddr(text)
	if err != nil {
		return netip.AddrPort{}, 0, fmt.Errorf("it gives its public address as %.64q", text)
	}
	external := cmp.Or(u.external, port)
	for range forwardTries {
		err = u.add(ctx, external, port)
		switch code := faultCode(err); {
		case err == nil:
			return netip.AddrPortFrom(ip.Unmap(), external), lease, nil
		case (code == onlyPermanent || code == invalidArgs) && u.seconds != 0:
			u.seconds = 0
			u.sweep(ctx, port)
		case code != portTaken && code != portReserved:
			return netip.AddrPort{}, 0, quoted(err)
		case !u.holds(ctx, external, port):
			u.external, external = 0, 1<<15+rand.N[uint16](1<<15)
		// Some routers take a renewal for a conflict with itself.
		case u.seconds == 0:
			u.external = external
			return netip.AddrPortFrom(ip.Unmap(), external), lease, nil
		default:
			_ = u.DeletePortMappingCtx(ctx, "", external, "UDP") // the next try tells
		}
	}
	return netip.AddrPort{}, 0, quoted(err)
}

// add notes the mapping as ours unless the router refuses it, since an answer can be lost.
func (u *upnp) add(ctx context.Context, external, port uint16) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	err := u.AddPortMappingCtx(context.WithoutCancel(ctx), "", external, "UDP", port, u.self.String(), true, label, u.seconds)
	if faultCode(err) == 0 {
		u.external = external
	}
	return err
}

// holds reports whether a public port leads to ours. If the router will not say, our own record counts.
func (u *upnp) holds(ctx context.Context, external, port uint16) bool {
	internal, client, _, _, _, err := u.GetSpecificPortMappingEntryCtx(ctx, "", external, "UDP")
	if err != nil {
		return external == u.external && faultCode(err) != noSuchEntry
	}
	return internal == port && client == u.self.String()
}

// remove looks first, as the port may have gone to another machine, or this one to another router.
func (u *upnp) remove(ctx context.Context, port uint16) error {
	if u.external == 0 || !u.holds(ctx, u.external, port) {
		return nil
	}
	return quoted(u.DeletePortMappingCtx(ctx, "", u.external, "UDP"))
}

func faultCode(err error) int {
	if fault, ok := errors.AsType[*soap.SOAPFaultError](err); ok {
		return fault.Detail.UPnPError.Errorcode
	}
	return 0
}

// quoted is for an error that may carry the router's words.
func quoted(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%.300q", err.Error())
}
