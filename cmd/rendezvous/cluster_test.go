package main

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/tandem/tandem/config"
)

func TestClusterAddressesHaveDefaults(t *testing.T) {
	for _, c := range []struct {
		serving  string
		settings config.Node
		want     string // public, advertised and seeds, or a part of the error
	}{
		{"127.0.0.2:1", config.Node{ClusterListen: "127.0.0.3:2", ClusterJoin: []string{"::1", "b:3"}}, "127.0.0.2:1 127.0.0.3:2 [[::1]:2 b:3]"},
		{"[::]:1", config.Node{ClusterListen: ":2", PublicAddress: "127.0.0.4:5"}, "127.0.0.4:5 127.0.0.4:2 []"},
		{"127.0.0.2:1", config.Node{ClusterListen: ":2", ClusterAdvertise: "127.0.0.5:6"}, "127.0.0.2:1 127.0.0.5:6 []"},
		{"[::]:1", config.Node{ClusterListen: "127.0.0.3:2"}, "--public-address"},
	} {
		got, err := clusterConfig(t.Context(), c.settings, netip.MustParseAddrPort(c.serving))
		if text := fmt.Sprint(got.Self, got.Advertise, got.Join, err); !strings.Contains(text, c.want) {
			t.Errorf("got %s, want %s", text, c.want)
		}
	}
}
