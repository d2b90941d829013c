package integration

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/p2p"
)

// Each folder of testdata/stored has files that a release's programs wrote or read. They never change.

// storedFacts are what that release made of them.
type storedFacts struct {
	Identity     ed25519.PublicKey
	NodeIdentity string
	Setups       []setup
	Endings      []string                   // the last state of each match in chain.replay
	Commands     map[string]json.RawMessage // what peer replay or peer desync printed for each file
}

var settingsFormats = []string{"yaml", "toml", "json"}

func readFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func writeFile(t *testing.T, name, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

// copyFolder is for programs that write beside what they read.
func copyFolder(t *testing.T, folder string) string {
	t.Helper()
	copied := t.TempDir()
	if err := os.CopyFS(copied, os.DirFS(folder)); err != nil {
		t.Fatal(err)
	}
	return copied
}

func hexes(states [][sha256.Size]byte) (texts []string) {
	for _, state := range states {
		texts = append(texts, hex.EncodeToString(state[:]))
	}
	return texts
}

func TestStoredFiles(t *testing.T) {
	t.Parallel()
	stored, err := os.ReadDir("testdata/stored")
	if len(stored) == 0 {
		t.Fatal("no release has stored files: ", err)
	}
	tests := map[string]func(t *testing.T, folder string, facts storedFacts){
		"the commands read them":        testStoredReadings,
		"the side-car plays the replay": testStoredReplayBySidecar,
		"p2p plays the replay":          testStoredReplayInGo,
		"p2p loads the identity":        testStoredIdentity,
		"the node goes on counting":     testStoredUsage,
	}
	for _, format := range settingsFormats {
		tests["settings in "+format] = func(t *testing.T, folder string, facts storedFacts) {
			testStoredSettings(t, thisMachine{}, folder, format, facts)
			testEveryStoredSetting(t, folder, format)
		}
	}
	for _, release := range stored {
		for name, test := range tests {
			t.Run(release.Name()+"/"+name, func(t *testing.T) {
				folder := copyFolder(t, filepath.Join("testdata/stored", release.Name()))
				var facts storedFacts
				if err := json.Unmarshal([]byte(readFile(t, filepath.Join(folder, "facts.json"))), &facts); err != nil {
					t.Fatal(err)
				}
				test(t, folder, facts)
			})
		}
	}
}

// includes reports whether one JSON value is another, but for keys that have been added.
func includes(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, ok := got.(map[string]any)
		for key, value := range want {
			ok = ok && includes(object[key], value)
		}
		return ok
	case []any:
		list, ok := got.([]any)
		return ok && slices.EqualFunc(list, want, includes)
	}
	return got == want
}

func testStoredReadings(t *testing.T, folder string, facts storedFacts) {
	for _, name := range []string{"chain.replay", "arena.replay", "chain.desync"} {
		stdout, stderr, exit := runToEnd(t, "peer", filepath.Ext(name)[1:], "--json", filepath.Join(folder, name))
		var got, want any
		err := errors.Join(json.Unmarshal([]byte(stdout), &got), json.Unmarshal(facts.Commands[name], &want))
		if err != nil || exit != 0 || !includes(got, want) {
			t.Errorf("%s: exit %d, %v, %s%s\nand the release printed %s", name, exit, err, stdout, stderr, facts.Commands[name])
		}
	}
}

func testStoredReplayBySidecar(t *testing.T, folder string, facts storedFacts) {
	viewer := startSidecar(t)
	viewer.must(t, "replay", params{"game": game, "file": filepath.Join(folder, "chain.replay"), "speed": 8}, &struct{ Seats *[]int }{&viewer.seats})
	table{t, []*sidecar{viewer}}.untilEvent("dismissed replay_ended")
	if !slices.Equal(hexes(viewer.endings), facts.Endings) || !slices.Equal(viewer.setups, facts.Setups) || viewer.names[0] != "red" || slices.Contains(viewer.events, "desync") {
		t.Errorf("it had the setups %v, the names %v, the endings %x and the events %q", viewer.setups, viewer.names, viewer.endings, viewer.events)
	}
}

// chain is the side-cars' game, in Go.
type chain struct{ state [sha256.Size]byte }

func (c *chain) Save(buf []byte) []byte { return append(buf, c.state[:]...) }
func (c *chain) Step(step p2p.Step)     { c.state = sha256.Sum256(fmt.Append(c.state[:], step.Inputs)) }

func (c *chain) Load(state []byte) error {
	copy(c.state[:], state)
	return nil
}

// StateChecksum is the one that the side-cars gave.
func (c *chain) StateChecksum() uint64 { return binary.BigEndian.Uint64(c.state[:]) }

func testStoredReplayInGo(t *testing.T, folder string, facts storedFacts) {
	room, err := p2p.Replay(filepath.Join(folder, "chain.replay"), p2p.Options{Game: game, ReplaySpeed: 20})
	if err != nil {
		t.Fatal(err)
	}
	defer room.Close()
	var c chain
	var endings [][sha256.Size]byte
	for tick, ctx := (p2p.Tick{}), unhurried(t); tick.Status != p2p.Ended; {
		if err := room.Wait(ctx); err != nil {
			t.Fatal(err)
		}
		tick, err = room.Advance(&c)
		if err != nil {
			t.Fatal(err)
		}
		for _, e := range tick.Events {
			if e.Type == p2p.Finished {
				endings = append(endings, c.state)
			} else if e.Type == p2p.Desync || e.Type == p2p.Dismissed && e.Reason != "replay_ended" {
				t.Errorf("the event %+v", e)
			}
		}
	}
	if !slices.Equal(hexes(endings), facts.Endings) {
		t.Errorf("the matches ended in %x", endings)
	}
}

func testStoredIdentity(t *testing.T, folder string, facts storedFacts) {
	key, err := p2p.LoadIdentity(filepath.Join(folder, "identity.pem"))
	if err != nil || !facts.Identity.Equal(key.Public()) {
		t.Errorf("it is another key: %v", err)
	}
}

// A count of an earlier month is rightly dropped, so the copy is given this one.
func testStoredUsage(t *testing.T, folder string, _ storedFacts) {
	key := filepath.Join(folder, "node.pem")
	text := regexp.MustCompile(`\d{4}-\d\d`).ReplaceAllString(readFile(t, key+".usage"), time.Now().UTC().Format("2006-01"))
	writeFile(t, key+".usage", text)
	var usage struct{ Bytes float64 }
	if err := json.Unmarshal([]byte(text), &usage); err != nil || usage.Bytes == 0 {
		t.Fatalf("%s: %v", text, err)
	}
	if got := operate(t, "--key", key, "--relay-budget=1GB").metric("relay_month_bytes"); got != usage.Bytes {
		t.Errorf("the node counts %v bytes after reading %s", got, text)
	}
}

// identityOf returns the key that a host sees when the guest knocks. Both are then out of the room again.
func identityOf(t *testing.T, host, guest *sidecar) (key ed25519.PublicKey) {
	t.Helper()
	_, code := open(t, host, params{"players": 2, "vet": true})
	refused := make(chan error, 1)
	go func() { refused <- guest.call("join", params{"game": game, "code": code}, nil) }()
	waitFor(t, "the guest to be refused", func() bool {
		var tick struct {
			Events []struct {
				Joiner   int
				Identity []byte
			}
		}
		host.must(t, "advance", params{"inputs": [][]byte{{0}}}, &tick)
		for _, e := range tick.Events {
			if e.Identity != nil {
				key = e.Identity
				host.must(t, "refuse", params{"joiner": e.Joiner, "text": "no"}, nil)
			}
		}
		return len(refused) > 0
	})
	if err := <-refused; key == nil {
		t.Fatal("the guest never knocked: ", err)
	}
	host.must(t, "leave", nil, nil)
	return key
}

// testStoredSettings runs the commands on the settings, which name the stored keys.
func testStoredSettings(t *testing.T, m machine, folder, format string, facts storedFacts) {
	node, _ := startNodeOn(t, m, "--config", filepath.Join(folder, "node."+format))
	if !strings.HasSuffix(node, "/"+facts.NodeIdentity) {
		t.Errorf("the node is %s", node)
	}
	file := filepath.Join(folder, "peer."+format)
	host := startSidecarOn(t, m, "--listen=127.0.0.1:0", "--rendezvous", node, "--credential", accessKey)
	if err := host.call("host", params{"game": "another/1", "players": 2}, nil); err == nil {
		t.Error("the node serves a game that its settings leave out")
	}
	guest := startSidecarOn(t, m, "--config", file, "--rendezvous", node)
	if key := identityOf(t, host, guest); !key.Equal(facts.Identity) {
		t.Errorf("the guest has the identity %x", key)
	}
	tb, _ := gather(t, params{}, host, guest)
	if link := guest.peers(t)[0]; link.Path != "relay" || link.RTTMS < 30 {
		t.Errorf("the guest is not relay-only on an emulated link%s", tb.describe())
	}
	stdout, stderr, exit := runOn(t, m, program(t, "peer", "demo", "--json", "--config", file))
	var report params
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || exit != 0 || report["frames"] != 30.0 || report["topology"] != "host" {
		t.Errorf("peer demo: exit %d, %s%s", exit, stdout, stderr)
	}
}

func loadSettings[S any](t *testing.T, file string, define func(*pflag.FlagSet), load func(*pflag.FlagSet) (S, error), want S) {
	t.Helper()
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	define(flags)
	if err := flags.Parse([]string{"--config", file}); err != nil {
		t.Fatal(err)
	}
	if got, err := load(flags); !reflect.DeepEqual(got, want) {
		t.Errorf("%s gives %+v, %v", filepath.Base(file), got, err)
	}
}

func testEveryStoredSetting(t *testing.T, folder, format string) {
	const ms = time.Millisecond
	in := func(name string) string { return filepath.Join(folder, name) }
	loadSettings(t, in("peer."+format), config.ServeFlags, config.LoadPeer, config.Peer{
		Rendezvous: "node.example:7654", Credential: accessKey, Listen: "127.0.0.1:0", Identity: in("identity.pem"),
		RelayOnly: true, NoProbing: true, LogLevel: slog.LevelWarn,
		Emulate: config.Network{RTT: 40 * ms, Jitter: 2 * ms, Loss: 0.01},
		Demo:    config.Demo{Players: 3, Seconds: 0.5, RTT: 100 * ms, Jitter: 10 * ms, Loss: 0.05, Topology: "host"},
	})
	loadSettings(t, in("node."+format), config.NodeFlags, config.LoadNode, config.Node{
		Listen: "127.0.0.1:0", Key: in("node.pem"), Admin: config.AdminOff, DrainTimeout: 30 * time.Second, LogLevel: slog.LevelWarn, LogFormat: "json",
		Limits:      config.Limits{Peers: 100, PeersPerAddress: 50, Rooms: 40, RoomsPerAddress: 30, GuessesPerMinute: 20, MessageBytes: 4096, RelayRate: 500_000},
		RelayBudget: 800e9,
		Admit:       config.Admission{Games: []string{"chain/*", "chess/2"}, Keys: []string{accessKey}, TokenSecret: tokenSecret},
	})
}
