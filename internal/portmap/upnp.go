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

const (
	// The faults of AddPortMapping that another request can get round.
	portTaken     = 718
	onlyPermanent = 725
	// forwardTries allows for the one fault once, and the other twice.
	forwardTries = 4
)

// connection is what the three kinds of WAN connection service have in common.
type connection interface {
	GetExternalIPAddressCtx(ctx context.Context) (string, error)
	AddPortMappingCtx(ctx context.Context, remote string, external uint16, protocol string,
		internal uint16, client string, enabled bool, description string, seconds uint32) error
	DeletePortMappingCtx(ctx context.Context, remote string, external uint16, protocol string) error
}

// upnp is an Internet Gateway Device.
type upnp struct {
	connection
	self     netip.Addr
	external uint16 // 0 until a mapping is ours
	seconds  uint32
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
		err = u.AddPortMappingCtx(ctx, "", external, "UDP", port, u.self.String(), true, "Tandem", u.seconds)
		if err == nil {
			u.external = external
			return netip.AddrPortFrom(ip.Unmap(), external), lease, nil
		}
		if code := faultCode(err); code == onlyPermanent {
			u.seconds = 0
		} else if code == portTaken {
			u.external, external = 0, 1<<15+rand.N[uint16](1<<15)
		} else {
			break
		}
	}
	return netip.AddrPort{}, 0, quoted(err)
}

func (u *upnp) remove(ctx context.Context, _ uint16) error {
	if u.external == 0 {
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
