package config

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/directory"
)

func TestNodeDefaultsAreTheNodesOwn(t *testing.T) {
	n, err := LoadNode(parsed(t, NodeFlags, "--key=k"))
	want := Node{
		Listen: ":7654", Key: "k", DrainTimeout: 4 * time.Second, LogFormat: "text",
		Limits: Limits(directory.DefaultLimits), Admit: Admission{Tunnels: true},
	}
	if !reflect.DeepEqual(n, want) || err != nil {
		t.Errorf("got %+v, %v", n, err)
	}
}

func TestNodeFile(t *testing.T) {
	n, err := LoadNode(parsed(t, NodeFlags, "--cluster-join=a:1", "--cluster-join=b:2", "--config", written(t, "node.yaml", `
key: /k
admin: 9000
max: {peers: 1, peers-per-address: 2, rooms: 3, rooms-per-address: 4, guesses-per-minute: 5, message: 2 KiB}
relay: {rate: 0.5MB, budget: 1tb}
admit:
  games: [1.10, Space Duel/*]
  keys: [012345678901234567890123456789]
  tunnels: no
`)))
	if err != nil {
		t.Fatal(err)
	}
	got := []any{n.Admin, n.Limits, n.RelayBudget, n.Admit, n.ClusterJoin}
	want := []any{
		"127.0.0.1:9000",
		Limits{Peers: 1, PeersPerAddress: 2, Rooms: 3, RoomsPerAddress: 4, GuessesPerMinute: 5, MessageBytes: 2048, RelayRate: 500_000},
		uint64(1e12),
		Admission{Games: []string{"1.10", "Space Duel/*"}, Keys: []string{"012345678901234567890123456789"}},
		[]string{"a:1", "b:2"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestNodeMistakes(t *testing.T) {
	for flag, advice := range map[string]string{
		"--relay-budget=1000":        "unit",
		"--relay-budget=0":           "unlimited",
		"--relay-budget=1,5TB":       "unit",
		"--relay-budget=99999PB":     "unit",
		"--relay-rate=10Mb":          "bits",
		"--max-message=1MiB":         "16KiB",
		"--max-peers=0":              "from 1",
		"--drain-timeout=30":         "unit",
		"--admin=localhost":          "or off",
		"--admit-games=*/1":          "only end",
		"--admit-keys=,":             "only commas",
		"--public-address=a.example": "HOST:PORT",
		"--public-address=0.0.0.0:1": "dial",
		"--log-format=jsn":           "json",
	} {
		_, err := LoadNode(parsed(t, NodeFlags, flag))
		name, _, _ := strings.Cut(flag, "=")
		refused(t, err, name, advice)
	}
}

func TestSecretsAreNotRepeated(t *testing.T) {
	for _, arg := range []string{
		"--admit-keys=hunter2", "--admit-token-secret=hunter2",
		"--config=" + written(t, "node.yaml", "admit: {keys: [hunter2]}"),
		"--config=" + written(t, "node.toml", "admit.token-secret = 'hunter2'"),
	} {
		_, err := LoadNode(parsed(t, NodeFlags, arg))
		if refused(t, err, "characters or more"); err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}
