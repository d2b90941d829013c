package integration

import (
	"encoding/json"
	"errors"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTwoSidecarsPlayThroughANode(t *testing.T) {
	t.Parallel()
	const frames = 90
	node := startNode(t)
	host := startSidecar(t, "--rendezvous", node, "--emulate-rtt", "40ms")
	guest := startSidecar(t, "--rendezvous", node, "--emulate-rtt", "40ms", "--identity", "guest.key")
	meet(t, host, guest)

	hosted := make(chan error, 1)
	go func() { hosted <- host.play(1e9) }()
	// By then the host, which is a window behind at most, has confirmed enough too.
	if err := guest.play(frames + 20); err != nil {
		t.Fatal(err)
	}
	if peers := guest.peers(t); len(peers) != 1 || peers[0].Path != "direct" || peers[0].RTTMS < 70 {
		t.Errorf("the statistics are %+v", peers)
	}
	if err := errors.Join(guest.stdin.Close(), guest.cmd.Wait(), <-hosted); err != nil {
		t.Fatal(err)
	}

	for frame := range frames {
		if state, ok := host.saved[frame]; !ok || state != guest.saved[frame] {
			t.Fatalf("state %d differs, or was never saved", frame)
		}
	}
	if !slices.Contains(host.events, "started") || !slices.Contains(host.events, "left quit") || slices.Contains(host.events, "desync") {
		t.Errorf("the host's events are %q", host.events)
	}
	if host.rollbacks == 0 || guest.rollbacks == 0 {
		t.Errorf("%d and %d rollbacks", host.rollbacks, guest.rollbacks)
	}
	if _, err := os.Stat(filepath.Join(guest.cmd.Dir, "guest.key")); err != nil {
		t.Error(err)
	}
}

func TestARefusalNamesItsCause(t *testing.T) {
	t.Parallel()
	node := startNode(t)
	at := []string{"--rendezvous", node}
	code := meet(t, startSidecar(t, at...), startSidecar(t, at...))
	silent, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	taken := silent.LocalAddr().String()
	_, takenPort, _ := strings.Cut(taken, ":")
	unpinned, _, _ := strings.Cut(node, "/")
	_, otherIdentity, _ := strings.Cut(startNode(t), "/")

	for reason, c := range map[string]struct {
		flags  []string
		change params
		words  string // a pattern
	}{
		"bad_code":    {at, params{"code": "K7QX"}, "code"},
		"no_room":     {at, params{"code": "K7QX-M2PA-9TRD"}, "K7QX-M2PA-9TRD"},
		"room_full":   {at, nil, "full|seat"},
		"mismatch":    {at, params{"game": "chain/2"}, "chain/1.*chain/2|chain/2.*chain/1"},
		"unreachable": {[]string{"--rendezvous", taken}, nil, taken},
		"wrong_node":  {[]string{"--rendezvous", unpinned + "/" + otherIdentity}, nil, "identity"},
		"port_in_use": {[]string{"--rendezvous", node, "--listen", taken}, nil, takenPort},
	} {
		t.Run(reason, func(t *testing.T) {
			join := params{"game": "chain/1", "code": code}
			maps.Copy(join, c.change)
			s := startSidecar(t, c.flags...)
			err := s.call("join", join, nil)
			if e, ok := errors.AsType[*callError](err); !ok || e.Data.Reason != reason || !regexp.MustCompile(c.words).MatchString(e.Message) {
				t.Errorf("want %q in the message, got %v", c.words, err)
			}
			if err := errors.Join(s.call("hello", nil, nil), s.stdin.Close(), s.cmd.Wait()); err != nil {
				t.Errorf("afterwards: %v", err)
			}
		})
	}
}

func TestPeerExitCodes(t *testing.T) {
	t.Parallel()
	damaged := filepath.Join(t.TempDir(), "damaged.txt")
	if err := os.WriteFile(damaged, []byte("00 00\n00 zz\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args  []string
		exit  int
		words string // on stdout with exit 0, or else on stderr
	}{
		{nil, 0, "peer demo"},
		{[]string{"--version"}, 0, "peer version"},
		{[]string{"demo", "--seconds", "0.5"}, 0, "In sync: every player confirmed the same 30 frames"},
		{[]string{"serve", "--stdio"}, 0, ""},
		{[]string{"serve", "--stdio", "--identity", damaged}, 1, "--identity"},
		{[]string{"serve"}, 2, "--stdio"},
		{[]string{"tunnel"}, 2, "host or join"},
		{[]string{"tunnel", "host"}, 2, "--port"},
		{[]string{"tunnel", "host", "--port", "65536"}, 2, "--port"},
		{[]string{"tunnel", "host", "--port", "7777", "--emulate-loss", "5"}, 2, "5%"},
		{[]string{"tunnel", "host", "--port", "7777", "--identity", damaged}, 1, "--identity"},
		{[]string{"tunnel", "join", "K7QX"}, 2, "code"},
		{[]string{"dmeo"}, 2, "demo"},
		{[]string{"demo", "--topology", "hots"}, 2, "the nearest is host"},
		{[]string{"demo", "--players", "17"}, 2, "16"},
		{[]string{"demo", "--inputs", damaged}, 2, "line 2"},
	} {
		stdout, stderr, exit := runToEnd(t, "peer", c.args...)
		said := stderr
		if c.exit == 0 {
			said = stdout
		}
		// A carriage return would be live progress, which has no place in a pipe.
		if exit != c.exit || !strings.Contains(said, c.words) || strings.Contains(stdout+stderr, "\r") {
			t.Errorf("%q: exit %d, stdout %q, stderr %q", c.args, exit, stdout, stderr)
		}
	}
}

func TestDemoReportsInJSON(t *testing.T) {
	t.Parallel()
	inputs := filepath.Join(t.TempDir(), "inputs.txt")
	if err := os.WriteFile(inputs, []byte(strings.Repeat("00014f00 00000000\n00000000 0002b000\n", 20)), 0o600); err != nil {
		t.Fatal(err)
	}
	stdout, stderr, exit := runToEnd(t, "peer", "demo", "--players", "3", "--inputs", inputs, "--loss", "5%", "--topology", "host", "--json")
	var report params
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || exit != 0 || report["frames"] != 40.0 || report["in_sync"] != true || report["topology"] != "host" {
		t.Errorf("exit %d, stdout %q, stderr %q", exit, stdout, stderr)
	}
}
