package config

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
)

const ms = time.Millisecond

func TestMain(m *testing.M) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "TANDEM_") {
			_ = os.Unsetenv(name) // the name came from the environment, so it is valid
		}
	}
	m.Run()
}

func parsed(t *testing.T, add func(*pflag.FlagSet), args ...string) *pflag.FlagSet {
	t.Helper()
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	add(flags)
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	return flags
}

func written(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func refused(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v; want ErrInvalid with %q", err, phrase)
		}
	}
}

func TestDefaults(t *testing.T) {
	t.Setenv("TANDEM_BIN", "belongs to no setting")
	t.Setenv("TANDEM_DEMO_RTT", "")
	p, err := LoadPeer(parsed(t, ServeFlags))
	if want := (Peer{Demo: Demo{Topology: "auto", Players: 2, RTT: 80 * ms}}); !reflect.DeepEqual(p, want) || err != nil {
		t.Errorf("got %+v, %v", p, err)
	}

	home := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, home)
	}
	n, err := LoadNode(parsed(t, NodeFlags))
	if n.Listen != ":7654" || !strings.HasPrefix(n.Key, home) || n.LogLevel != slog.LevelInfo || err != nil {
		t.Errorf("got %+v, %v", n, err)
	}
}

func TestFlagsOverVariablesOverFileOverDefaults(t *testing.T) {
	t.Setenv("TANDEM_CONFIG", written(t, "peer.yaml", "demo: {players: 3, jitter: 3ms, loss: 3%}"))
	t.Setenv("TANDEM_DEMO_PLAYERS", "4")
	t.Setenv("TANDEM_DEMO_JITTER", "4ms")
	p, err := LoadPeer(parsed(t, DemoFlags, "--players=2"))
	if want := (Demo{Topology: "auto", Players: 2, Jitter: 4 * ms, Loss: 0.03, RTT: 80 * ms}); p.Demo != want || err != nil {
		t.Errorf("got %+v, %v", p.Demo, err)
	}
}

func TestAnOverriddenMistakeIsStillRefused(t *testing.T) {
	t.Setenv("TANDEM_DEMO_LOSS", "5")
	_, err := LoadPeer(parsed(t, DemoFlags, "--loss=5%"))
	refused(t, err, `TANDEM_DEMO_LOSS is "5"`)
}

func TestPeerLeavesAnExportedPortToItsNode(t *testing.T) {
	t.Setenv("TANDEM_LISTEN", ":7654")
	for args, want := range map[string]string{
		"":                                     ":7654",
		"--rendezvous=node.example":            ":7654",
		"--rendezvous=127.0.0.1:7000":          ":7654",
		"--rendezvous=127.0.0.1:7654":          "",
		"--rendezvous=localhost":               "",
		"--rendezvous=localhost --listen=7654": ":7654",
	} {
		if p, err := LoadPeer(parsed(t, ServeFlags, strings.Fields(args)...)); p.Listen != want || err != nil {
			t.Errorf("%q: listens on %q, %v; want %q", args, p.Listen, err, want)
		}
	}
}

func TestSpellingsOfValues(t *testing.T) {
	want := Peer{LogLevel: slog.LevelWarn, Demo: Demo{Topology: "auto", Players: 10, Seconds: 90, RTT: 1500 * ms, Loss: 0.05}}
	for _, v := range [][5]string{
		{"warn", "10", "90", "1500ms", "5%"},
		{"WARN", "010", "1m30s", "1.5s", "0.05"},
		{" Warn ", "10.0", "90 s", "1500 MS", "5 %"},
	} {
		got, err := LoadPeer(parsed(t, DemoFlags,
			"--log-level", v[0], "--players", v[1], "--seconds", v[2], "--rtt", v[3], "--loss", v[4]))
		if !reflect.DeepEqual(got, want) || err != nil {
			t.Errorf("%q: got %+v, %v", v, got, err)
		}
	}
}

func TestBadValuesAreRefusedWithTheFix(t *testing.T) {
	both := func(flags *pflag.FlagSet) {
		DemoFlags(flags)
		flags.AddFlagSet(parsed(t, ServeFlags))
	}
	for arg, fix := range map[string]string{
		"--rtt=80":             "write 80ms",
		"--rtt=0.08":           "write 0.08s",
		"--rtt=-1ms":           "from 0 to 10s",
		"--rtt=80m":            "such as 80ms",
		"--rtt=":               "such as 80ms",
		"--loss=5":             "write 5% or 0.05",
		"--loss=1":             "write 1% or 100%",
		"--loss=101%":          "0% to 100%",
		"--loss=0,05":          "such as 0.05",
		"--emulate-loss=NaN":   "0% to 100%",
		"--emulate-link=hotel": "hotel-wifi",
		"--emulate-rate=1Mb":   "could be bits",
		"--rate=10B":           "from 1KiB",
		"--players=17":         "from 1 to 16",
		"--players=2.5":        "whole number",
		"--seconds=0":          "above 0",
		"--seconds=1e30":       "up to",
		"--log-level=warning":  "nearest is warn",
		"--listen=localhost":   "HOST:PORT",
		"--listen=::1:7654":    "[::1]:7654",
		"--listen=:65536":      "0 to 65535",
		"--rendezvous=node:up": "port",
		"--identity=C:\temp":   `\\`,
	} {
		flag, _, _ := strings.Cut(arg, "=")
		_, err := LoadPeer(parsed(t, both, arg))
		refused(t, err, flag+" is", fix)
	}
}

func TestSwitchesNeedNoValue(t *testing.T) {
	t.Setenv("TANDEM_PORT_MAPPING", "on")
	t.Setenv("TANDEM_NO_PROBING", "1")
	p, err := LoadPeer(parsed(t, ServeFlags, "--relay-only", "--no-probing=no"))
	if err != nil || !p.RelayOnly || p.NoProbing || !p.PortMapping {
		t.Errorf("got %+v, %v", p, err)
	}
	if p, err = LoadPeer(parsed(t, ServeFlags, "--relay-only=yes")); err != nil || !p.RelayOnly {
		t.Errorf("got %+v, %v", p, err)
	}
	_, err = LoadPeer(parsed(t, ServeFlags, "--relay-only=maybe"))
	refused(t, err, "--relay-only", "true or false")
}

func TestSTUNServersComeAsAnyList(t *testing.T) {
	for _, args := range [][]string{
		{"--stun", "a.example:1", "--stun", "[::1]:2"},
		{"--stun", "a.example:1, [::1]:2"},
		{"--config", written(t, "p.yaml", "stun:\n- a.example:1\n- '[::1]:2'\nlisten: :1")},
		{"--config", written(t, "p.toml", `stun = ["a.example:1", "[::1]:2"]`)},
		{"--config", written(t, "p.json", `{"stun": ["a.example:1", "[::1]:2"], "listen": ":1"}`)},
	} {
		if p, err := LoadPeer(parsed(t, DoctorFlags, args...)); err != nil || strings.Join(p.STUN, " ") != "a.example:1 [::1]:2" {
			t.Errorf("%q: got %q, %v", args, p.STUN, err)
		}
	}
	for text, want := range map[string]string{"a.example:x": "HOST:PORT", "a:1,a:2,a:3,a:4,a:5": "at most 4"} {
		_, err := LoadPeer(parsed(t, DoctorFlags, "--stun", text))
		refused(t, err, "--stun", want)
	}
}

// FuzzSetting gives a text to every setting, as a flag or a variable would.
func FuzzSetting(f *testing.F) {
	for _, text := range []string{"80ms", "5%", "2.5MB", "[::1]:7654", "a.example, b.example:1", "pong/* “chess/2”", "~/key", "yes", "1e3", goodKey, goodKey + " x"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var p Peer
		var n Node
		for _, s := range slices.Concat(p.settings(), n.settings()) {
			err := s.set(s.key, text)
			if _, isSecret := s.value.(secret); err != nil && isSecret && strings.Contains(err.Error(), goodKey) {
				t.Errorf("the error repeats a secret: %q", err)
			}
			if err != nil && strings.ContainsRune(err.Error(), '\x1b') {
				t.Errorf("the error would drive a terminal: %q", err)
			}
			if err != nil {
				_ = s.set(s.key, s.fallback) // a refused value may have been stored
			}
		}
		if p.Emulate.Loss < 0 || p.Emulate.Loss > 1 || p.Emulate.RTT < 0 || n.Limits.Peers < 1 || n.Limits.RelayRate < leastRate || n.DrainTimeout < 0 {
			t.Errorf("accepted %+v and %+v", p, n)
		}
	})
}
