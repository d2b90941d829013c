package main

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/directory"
	"github.com/tandem/tandem/internal/signalling"
)

const (
	roomSize, measuredJoins = 4, 1000
	memorySteps             = 5
	// arrivals is how many peers connect at a time.
	arrivals = 16
)

// loadedNode is a node's process and its peers.
type loadedNode struct {
	node   *child
	addr   netip.AddrPort
	guests []*guest
	rooms  []ed25519.PrivateKey
}

func startLoadedNode(folder string) (*loadedNode, error) {
	program, err := build(folder, "cmd/rendezvous")
	if err != nil {
		return nil, err
	}
	node, err := startChild(program, "--listen", "127.0.0.1:0", "--key", filepath.Join(folder, "node.key"))
	if err != nil {
		return nil, err
	}
	line, _ := node.out.ReadString('\n')
	address, _, _ := strings.Cut(strings.TrimPrefix(line, "listening on "), "/")
	t := &loadedNode{node: node}
	t.addr, err = netip.ParseAddrPort(address)
	if err != nil {
		t.stop()
		return nil, fmt.Errorf("the node printed %q", line)
	}
	return t, nil
}

func (t *loadedNode) stop() {
	_ = t.node.Process.Kill()
	t.node.stop()
}

func (t *loadedNode) grow(ctx context.Context, peers int) error {
	for len(t.rooms)*roomSize < peers {
		_, key, _ := ed25519.GenerateKey(nil) // it never fails
		t.rooms = append(t.rooms, key)
	}
	from := len(t.guests)
	t.guests = append(t.guests, make([]*guest, peers-from)...)
	return inParallel(arrivals, from, peers-from, func(i int) (err error) {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		t.guests[i], err = connectGuest(ctx, t.addr, i)
		if err == nil {
			_, err = t.guests[i].Register(ctx, t.rooms[i/roomSize], signalling.Role{Host: i%roomSize == 0}, nil)
		}
		return err
	})
}

// join times a new peer, from its first packet until it has checked the room's contacts.
func (t *loadedNode) join(ctx context.Context, n int) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	start := time.Now()
	g, err := connectGuest(ctx, t.addr, len(t.guests)+n)
	if err != nil {
		return 0, err
	}
	defer g.leave()
	_, err = g.Knock(ctx, code.Of(t.rooms[n%len(t.rooms)].Public().(ed25519.PublicKey)))
	return time.Since(start), err
}

func (t *loadedNode) measure(ctx context.Context, peers int) (figures []figure, err error) {
	memory := func(key, label string) (mib float64) {
		if err == nil {
			mib, err = residentMiB(t.node.Process.Pid)
		}
		figures = append(figures, figure{key, label, "%.0f MiB", mib})
		return mib
	}
	empty := memory("empty_mib", "Resident, empty")
	for step := 1; step < memorySteps && err == nil; step++ {
		n := peers * step / memorySteps
		err = t.grow(ctx, n)
		memory(fmt.Sprintf("memory_%d_mib", n), fmt.Sprintf("  with %d peers", n))
	}
	if err == nil {
		err = t.grow(ctx, peers)
	}
	joins := make([]time.Duration, measuredJoins)
	for i := 0; i < len(joins) && err == nil; i++ {
		time.Sleep(20 * time.Millisecond) // so that they span several of the peers' keep-alives
		joins[i], err = t.join(ctx, i)
	}
	full := memory("memory_mib", fmt.Sprintf("  with %d, after the joins", peers))
	if err != nil {
		return nil, err
	}
	held, deadline := 0, time.Now().Add(3*time.Second)
	for _, g := range t.guests {
		if g.held(deadline) {
			held++
		}
	}
	err = inParallel(arrivals, 0, peers, func(i int) error { t.guests[i].leave(); return nil })
	time.Sleep(15 * time.Second)
	memory("after_mib", "  15 s after they have left")
	return append(figures,
		figure{"peers", "Peers that it held", "%.0f", float64(held)},
		figure{"kib_per_peer", "Memory a peer", "%.0f KiB", (full - empty) * 1024 / float64(peers)},
		figure{"join_median_ms", "A join, with its handshake: median", "%.1f ms", quantile(joins, 0.5) / 1000},
		figure{"join_p99_ms", "  99th percentile", "%.1f ms", quantile(joins, 0.99) / 1000},
	), err
}

func rendezvousCommand() *cobra.Command {
	var peers int
	cmd := reporting(&cobra.Command{
		Use:   "rendezvous",
		Short: "A node's memory and speed with thousands of peers (Linux)",
	}, func(ctx context.Context) ([]figure, error) {
		if peers < memorySteps || peers > directory.DefaultLimits.Peers-1 {
			return nil, fmt.Errorf("--peers must be from %d to %d", memorySteps, directory.DefaultLimits.Peers-1)
		}
		folder, err := os.MkdirTemp("", "bench")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(folder)
		t, err := startLoadedNode(folder)
		if err != nil {
			return nil, err
		}
		defer t.stop()
		return t.measure(ctx, peers)
	})
	cmd.Flags().IntVar(&peers, "peers", 5000, "how many stay connected, in rooms of four")
	return cmd
}
