//go:build !race

package integration

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var storeRelease = flag.Bool("store-release", false, "have the last release's programs write their files into testdata/stored")

// TestStoreTheReleasesFiles makes what TestStoredFiles opens. The folder must have the settings already, and nothing else.
func TestStoreTheReleasesFiles(t *testing.T) {
	if !*storeRelease {
		t.Skip("it runs only with -store-release")
	}
	released := lastRelease().programs(t)
	folder, err := filepath.Abs(filepath.Join("testdata/stored", lastRelease().commit))
	if err != nil {
		t.Fatal(err)
	}
	in := func(name string) string { return filepath.Join(folder, name) }
	peer := func(args ...string) json.RawMessage {
		stdout, stderr, exit := runOn(t, released, program(t, "peer", args...))
		if exit != 0 {
			t.Fatalf("peer %q: %s", args, stderr)
		}
		return json.RawMessage(stdout)
	}

	address, node := startNodeOn(t, released, "--listen=127.0.0.1:0", "--admin=off", "--key", in("node.pem"), "--relay-budget=1GB")
	at := peersAt{released, t, address}
	host, guest := at.start("--relay-only"), at.start("--identity", in("identity.pem"), "--emulate-rtt=60ms")
	var said storedFacts
	_, said.NodeIdentity, _ = strings.Cut(address, "/")
	said.Identity = identityOf(t, at.start(), guest)

	// The host ends one match, and in the next its game goes wrong and is repaired.
	rules := params{"record": in("chain.replay"), "desync_reports": t.TempDir(), "input_delay": 0, "name": "red", "settings": []byte("map")}
	tb, _ := gather(t, rules, host, guest, at.start())
	tb.finish()
	tb.play()
	host.corrupt()
	tb.until("the report", func() bool { return len(host.reports) > 0 })
	tb.untilEvent("desync")
	tb.play()
	tb.finish()
	host.must(t, "leave", nil, nil)
	said.Endings, said.Setups = hexes(host.endings), host.setups[:len(host.endings)]
	writeFile(t, in("chain.desync"), readFile(t, host.reports[0]))

	if err := node.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := node.Wait(); err != nil {
		t.Fatal(err)
	}
	peer("demo", "--seconds=1", "--record", in("arena.replay"))
	said.Commands = map[string]json.RawMessage{}
	for _, name := range []string{"chain.replay", "arena.replay", "chain.desync"} {
		said.Commands[name] = peer(filepath.Ext(name)[1:], "--json", in(name))
	}
	text, err := json.MarshalIndent(said, "", " ")
	if err != nil {
		t.Fatal(err)
	}
	writeFile(t, in("facts.json"), string(text)+"\n")
	// The settings are written by hand, so see that the release takes them.
	for _, format := range settingsFormats {
		testStoredSettings(t, released, copyFolder(t, folder), format, said)
	}
}
