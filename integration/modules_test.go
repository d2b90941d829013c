package integration

import (
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// gameModules are all that a game links by importing p2p, under the one that needs them. Each costs every
// game size, and its maker a licence to check: think before adding one.
var gameModules = map[string]string{
	"inputs, states and the roster": "github.com/cespare/xxhash/v2 github.com/klauspost/compress github.com/restic/chunker go.etcd.io/raft/v3 google.golang.org/protobuf",
	"sockets and QUIC":              "github.com/quic-go/quic-go golang.org/x/crypto golang.org/x/net golang.org/x/sys",
	"port mapping":                  "github.com/huin/goupnp github.com/jackpal/go-nat-pmp github.com/libp2p/go-netroute golang.org/x/sync",
	"STUN": "github.com/pion/stun/v2 github.com/pion/dtls/v2 github.com/pion/logging github.com/pion/transport/v2 " +
		"github.com/pion/transport/v3 github.com/wlynxg/anet",
	// It builds on x/net and pion/logging, which are here anyway. hashicorp/mdns would bring miekg/dns too.
	"rooms on a LAN": "github.com/pion/mdns/v2",
	"browsers":       "github.com/pion/dtls/v3 github.com/pion/transport/v5",
	"libp2p's handshake": "github.com/libp2p/go-libp2p github.com/libp2p/go-buffer-pool github.com/davidlazar/go-crypto " +
		"github.com/decred/dcrd/dcrec/secp256k1/v4 github.com/ipfs/go-cid github.com/jbenet/go-temp-err-catcher github.com/klauspost/cpuid/v2 " +
		"github.com/mr-tron/base58 github.com/multiformats/go-base32 github.com/multiformats/go-base36 github.com/multiformats/go-multiaddr " +
		"github.com/multiformats/go-multibase github.com/multiformats/go-multicodec github.com/multiformats/go-multihash " +
		"github.com/multiformats/go-multistream github.com/multiformats/go-varint github.com/spaolacci/murmur3 golang.org/x/exp lukechampine.com/blake3",
}

// goTool runs the go command for a system, and returns the words that it prints.
func goTool(t *testing.T, goos, goarch string, args ...string) []string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch), t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %v: %v", args, err)
	}
	return strings.Fields(string(out))
}

func TestAGameLinksOnlyTheListedModules(t *testing.T) {
	linked := goTool(t, "linux", "amd64", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}", module+"p2p", module+"p2p/p2ptest")
	listed := strings.Fields(strings.Join(slices.Collect(maps.Values(gameModules)), " "))
	for _, m := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(linked, listed)))) {
		if !slices.Contains(listed, m) {
			t.Errorf("a game would link %s; do without it, or add it to gameModules", m)
		} else if !slices.Contains(linked, m) {
			t.Errorf("no game links %s; take it out of gameModules", m)
		}
	}
}

// A page runs no node, maps no port and answers no browser, and every package adds to a player's download.
func TestAPageLinksNothingThatOnlyANativePeerNeeds(t *testing.T) {
	for _, p := range goTool(t, "js", "wasm", "list", "-deps", module+"cmd/wasm") {
		ours := strings.TrimPrefix(p, module)
		if slices.Contains([]string{"net/http", "go/types", "text/template", "internal/directory", "internal/gateway", "internal/lan", "internal/portmap"}, ours) {
			t.Errorf("a page would link %s", p)
		}
	}
}
