package main

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/tandem/tandem/cmd/rendezvous/internal/cluster"
	"github.com/tandem/tandem/config"
)

func TestANodeAdvertisesNoLoopbackForItsName(t *testing.T) {
	t.Cleanup(func() { lookUp = cluster.Resolve })
	lookUp = func(_ context.Context, address string) (found []netip.AddrPort, err error) {
		host, port, _ := net.SplitHostPort(address)
		for ip := range strings.FieldsSeq(map[string]string{"debian": "127.0.1.1", "both": "127.0.1.1 192.0.2.1", "localhost": "127.0.0.1"}[host]) {
			found = append(found, netip.MustParseAddrPort(ip+":"+port))
		}
		if found == nil {
			err = &net.DNSError{Err: "server misbehaving"}
		}
		return found, err
	}
	for host, want := range map[string]struct {
		advertised string
		mistake    bool // and so exit code 2, after which systemd gives up
	}{"both": {"192.0.2.1:7946", false}, "localhost": {"127.0.0.1:7946", false}, "debian": {"", true}, "unknown": {"", false}} {
		c, err := clusterConfig(t.Context(), config.Node{PublicAddress: host + ":7654", ClusterListen: ":7946"}, netip.MustParseAddrPort("0.0.0.0:7654"))
		if errors.Is(err, config.ErrInvalid) != want.mistake || (err != nil) != (want.advertised == "") || err == nil && c.Advertise.String() != want.advertised {
			t.Errorf("%s: got %v, %v", host, c.Advertise, err)
		}
	}
}
