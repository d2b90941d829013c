package main

import (
	"bufio"
	"context"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tandem/tandem/cmd/internal/cli"
	"github.com/tandem/tandem/internal/keyfile"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

func announced(t *testing.T, output string) signalling.Address {
	t.Helper()
	line, _, _ := strings.Cut(output, "\n")
	text, ok := strings.CutPrefix(line, "listening on ")
	address, err := signalling.ParseAddress(text)
	if !ok || err != nil {
		t.Fatalf("printed %q: %v", output, err)
	}
	return address
}

// start runs a node on loopback until stop is called or the test ends.
func start(t *testing.T, keyFile string) (address signalling.Address, stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	r, w := io.Pipe()
	root := command()
	root.SetArgs([]string{"--listen", "127.0.0.1:0", "--key", keyFile, "--log-level", "error", "--admin", "off"})
	root.SetOut(w)
	done := make(chan error, 1)
	go func() {
		done <- root.ExecuteContext(ctx)
		w.Close()
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Errorf("the node ended with %v", err)
		}
	})
	t.Cleanup(stop)
	line, _ := bufio.NewReader(r).ReadString('\n')
	return announced(t, line), stop
}

func TestIdentityOutlivesARestart(t *testing.T) {
	keyFile := filepath.Join(t.TempDir(), "new folder", "node.key")
	first, stop := start(t, keyFile)
	stop()
	second, _ := start(t, keyFile)
	key, err := keyfile.Load(keyFile)
	if err != nil {
		t.Fatal(err)
	}
	if want := wire.IdentityOf(key); first.Identity != want || second.Identity != want {
		t.Errorf("announced %v, then %v; the key is %v", first, second, want)
	}
}

func TestFailuresNameTheirCause(t *testing.T) {
	keyFile, notAKey := filepath.Join(t.TempDir(), "node.key"), filepath.Join(t.TempDir(), "notes.txt")
	if err := os.WriteFile(notAKey, []byte("not a key"), 0o600); err != nil {
		t.Fatal(err)
	}
	running, _ := start(t, keyFile)
	taken, _, _ := strings.Cut(running.String(), "/")

	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{"--listen", taken, "--key", keyFile}, 1, "in use"},
		{[]string{"--listen", taken, "--key", notAKey}, 1, "notes.txt"},
		{[]string{"--listen", "127.0.0.1:0", "--key", keyFile, "--admin", taken}, 1, "--admin"},
		{[]string{"--listen", taken, "--key", keyFile, "--admit-token-key", notAKey}, 2, "not PEM"},
		{[]string{"--listen", "127.0.0.1:99999"}, 2, "--listen"},
		{[]string{"--listen", taken, "--key", keyFile, "serve"}, 2, "--help"},
	} {
		var stdout, stderr strings.Builder
		root := command()
		root.SetArgs(c.args)
		root.SetOut(&stdout)
		root.SetErr(&stderr)
		if code := cli.Run(root); code != c.code || !strings.Contains(stderr.String(), c.want) || stdout.Len() > 0 {
			t.Errorf("%q: exit %d, stdout %q, stderr %q; want %d and %q", c.args, code, &stdout, &stderr, c.code, c.want)
		}
	}
}

func TestAnnouncedAddressCanBeDialled(t *testing.T) {
	id := wire.Identity{1}
	for listen, host := range map[string]string{"0.0.0.0:9": "127.0.0.1", "[::]:9": "127.0.0.1", "[::1]:9": "::1"} {
		addr := netip.MustParseAddrPort(listen)
		text := announcement(addr, id, "")
		if got := announced(t, text); got != (signalling.Address{Host: host, Port: 9, Identity: id}) {
			t.Errorf("on %s, announced %v", listen, got)
		}
		if strings.Contains(text, "HOST:9/"+id.String()) != addr.Addr().IsUnspecified() {
			t.Errorf("on %s, printed %q", listen, text)
		}
	}
}

func TestPublicAddressIsTheOneForPlayers(t *testing.T) {
	id := wire.Identity{1}
	text := announcement(netip.MustParseAddrPort("10.0.0.2:9"), id, "node.example:7")
	if announced(t, text).Host != "10.0.0.2" || !strings.HasSuffix(text, "  node.example:7/"+id.String()+"\n") {
		t.Errorf("printed %q", text)
	}
}
