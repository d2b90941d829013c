package config

import (
	"log/slog"
	"path/filepath"
	"reflect"
	"testing"
	"time"
)

// The fixtures have every key of the first release, and are never made anew.
func TestFilesOfVersion1StillLoad(t *testing.T) {
	folder, err := filepath.Abs("testdata")
	if err != nil {
		t.Fatal(err)
	}
	in := func(name string) string { return filepath.Join(folder, name) }
	peer := Peer{
		Rendezvous: "a.example:7654", Credential: "a key", Listen: "127.0.0.1:7000", Identity: in("player.key"), STUN: []string{"stun.example:3478"},
		RelayOnly: true, NoProbing: true, PortMapping: true, LogLevel: slog.LevelDebug, Emulate: Network{RTT: 80 * ms, Jitter: 5 * ms, Loss: 0.05},
		Demo: Demo{Players: 4, Seconds: 2.5, RTT: 100 * ms, Jitter: 10 * ms, Loss: 0.1, Topology: "host", Inputs: in("pads.txt"), Record: in("demo.replay")},
	}
	if got, err := LoadPeer(parsed(t, ServeFlags, "--config", in("v1-peer.toml"))); !reflect.DeepEqual(got, peer) {
		t.Errorf("got %+v, %v", got, err)
	}
	node := Node{
		Listen: ":7000", PublicAddress: "a.example:7654", Key: in("node.key"), Admin: "127.0.0.1:9000", DrainTimeout: 30 * time.Second, LogLevel: slog.LevelWarn, LogFormat: "json",
		Limits:      Limits{Peers: 1, PeersPerAddress: 2, Rooms: 3, RoomsPerAddress: 4, GuessesPerMinute: 5, MessageBytes: 2048, RelayRate: 500_000},
		RelayBudget: 1e12,
		Admit: Admission{
			Games: []string{"pong/*"}, Keys: []string{"an-access-key-that-is-long-enough"}, TokenSecret: "a-token-secret-that-is-long-enough", TokenKey: in("backend.pem"),
		},
		ClusterListen: "127.0.0.1:7946", ClusterJoin: []string{"b.example:7946"}, ClusterKey: "a-cluster-key-that-is-long-enough", ClusterAdvertise: "a.example:7946",
	}
	if got, err := LoadNode(parsed(t, NodeFlags, "--config", in("v1-node.yaml"))); !reflect.DeepEqual(got, node) {
		t.Errorf("got %+v, %v", got, err)
	}
}
