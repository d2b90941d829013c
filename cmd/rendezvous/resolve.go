package main

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/tandem/tandem/cmd/rendezvous/internal/cluster"
	"github.com/tandem/tandem/config"
)

// lookUp is replaced in tests.
var lookUp = cluster.Resolve

// ownAddress replaces the name in one of this node's own HOST:PORTs with an IP address. Debian gives
// a machine's name the address 127.0.1.1, which nobody else can reach, so only localhost may mean loopback.
// A look-up that fails is no mistake in the settings: at boot it may work a second later.
func ownAddress(ctx context.Context, flag, address string) (string, error) {
	host, _, _ := net.SplitHostPort(address)
	if _, err := netip.ParseAddr(host); err == nil || host == "" {
		return address, nil
	}
	found, err := lookUp(ctx, address)
	if err != nil {
		return "", fmt.Errorf("%s: %w", flag, err)
	}
	if name := strings.ToLower(strings.TrimSuffix(host, ".")); name != "localhost" && !strings.HasSuffix(name, ".localhost") {
		found = slices.DeleteFunc(found, func(a netip.AddrPort) bool { return a.Addr().IsLoopback() })
	}
	if len(found) == 0 {
		return "", fmt.Errorf("%w: on this machine %q is a loopback address, which no other can reach; give %s an IP address", config.ErrInvalid, host, flag)
	}
	return found[0].String(), nil
}
