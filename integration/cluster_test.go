package integration

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/nodetest"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p"
)

// recovery is how soon a match must run again after its node has died.
const recovery = 5 * time.Second

// watch enters a room by its code, and leaves again.
func watch(ctx context.Context, nodes, room string) error {
	o := relayedBy(nodes)
	o.Spectate = true
	r, err := p2p.Join(ctx, o, room)
	if err != nil {
		return err
	}
	return r.Close()
}

// relayedMatch has two players, who know only one node's address, and the default timeout.
func relayedMatch(t *testing.T, node *server) (host, guest *gamer) {
	t.Helper()
	host = playing(t)(p2p.Host(unhurried(t), relayedBy(node.address), p2p.Rules{}))
	guest = playing(t)(p2p.Join(unhurried(t), relayedBy(node.address), host.Code()))
	playOn(t, host, guest)
	return host, guest
}

func wantRecovery(t *testing.T, died time.Time, host, guest *gamer, through *server) {
	t.Helper()
	room := host.Code()
	joined := make(chan time.Duration, 1)
	go func(ctx context.Context) {
		for ctx.Err() == nil && watch(ctx, through.address, room) != nil {
			time.Sleep(100 * time.Millisecond)
		}
		joined <- time.Since(died)
	}(unhurried(t))
	playOn(t, host, guest)
	ran, worked := time.Since(died), <-joined
	t.Logf("the match ran again after %v, and its code worked after %v", ran.Round(time.Millisecond), worked.Round(time.Millisecond))
	if max(ran, worked) > recovery || host.Code() != room {
		t.Errorf("want both within %v, under the same code", recovery)
	}
}

func TestClusterSharesCodesListsAndQueues(t *testing.T) {
	// The first two start before the node that they join.
	a, b, c := newServer(t), newServer(t), newServer(t)
	nodes := []*server{a.start(t, c), b.start(t, c), c.start(t)}
	var codes []string
	for i, node := range nodes {
		for range 1 + 7*(i%2) { // so many are too long for a datagram
			rules := p2p.Rules{Public: true, Title: strings.Repeat("x", 64)}
			room, err := p2p.Host(unhurried(t), relayedBy(node.address), rules)
			if err != nil {
				t.Fatal(err)
			}
			atEnd(t, func() { _ = room.Close() })
			codes = append(codes, room.Code())
		}
	}
	for _, node := range nodes {
		waitFor(t, "a list of all rooms", func() bool {
			page, _ := p2p.Rooms(unhurried(t), relayedBy(node.address), p2p.Query{})
			return slices.EqualFunc(page.Rooms, slices.Sorted(slices.Values(codes)), func(r p2p.PublicRoom, code string) bool { return r.Code == code })
		})
	}
	for _, node := range nodes {
		for _, room := range []string{codes[0], codes[1], codes[len(codes)-1]} {
			if err := watch(unhurried(t), node.address, room); err != nil {
				t.Error(err)
			}
		}
	}
	if err := watch(unhurried(t), a.address, code.Of(nil).String()); !errors.Is(err, p2p.ErrNoRoom) {
		t.Errorf("a code that no node has: %v", err)
	}

	began := time.Now()
	var searches []*p2p.Pending
	for _, node := range nodes {
		searches = append(searches, p2p.BeginQuickMatch(unhurried(t), relayedBy(node.address), p2p.Rules{Players: 3}, nil))
	}
	var gamers []*gamer
	for _, search := range searches {
		room, err := search.Poll()
		for ; room == nil && err == nil; room, err = search.Poll() {
			time.Sleep(10 * time.Millisecond)
		}
		gamers = append(gamers, playing(t)(room, err))
	}
	t.Logf("a quick match through three nodes took %v", time.Since(began).Round(time.Millisecond))
	playOn(t, gamers...)
}

func TestClusterCarriesAMatchOnWhenItsNodeIsKilled(t *testing.T) {
	a, b, c := startCluster(t)
	host, guest := relayedMatch(t, a)
	a.kill(t)
	wantRecovery(t, time.Now(), host, guest, b)

	if err := watch(unhurried(t), a.address+","+b.address+","+c.address, host.Code()); err != nil {
		t.Errorf("with the first address dead: %v", err)
	}
	_, keyOfC, _ := strings.Cut(c.address, "/")
	if err := watch(unhurried(t), a.address+","+b.listen+"/"+keyOfC, host.Code()); !errors.Is(err, p2p.ErrWrongNode) {
		t.Errorf("with another node's key: %v", err)
	}
}

func TestClusterOutlivesWhatPeersRememberOfIt(t *testing.T) {
	a, b, c := startCluster(t)
	host, guest := relayedMatch(t, a)
	// The players remember b's first key, and each is as likely to turn to b as to c.
	b.kill(t)
	b.key = filepath.Join(t.TempDir(), "new.key")
	b.start(t, a)
	if err := watch(unhurried(t), b.address, host.Code()); err != nil {
		t.Errorf("through a node with a new key: %v", err)
	}
	a.kill(t)
	wantRecovery(t, time.Now(), host, guest, c)
}

func TestLoneNodeIsRestarted(t *testing.T) {
	node := newServer(t)
	node.gossip = ""
	host, guest := relayedMatch(t, node.start(t))
	node.kill(t)
	died := time.Now()
	time.Sleep(time.Second)
	wantRecovery(t, died, host, guest, node.start(t))
}

func TestClusterGivesACodeOnlyToItsMembers(t *testing.T) {
	a, b, c := startCluster(t)
	host := playing(t)(p2p.Host(unhurried(t), relayedBy(a.address), p2p.Rules{}))
	// This is all that a stranger with the code can learn.
	statement := a.doorsOf(t, host.Code())[0]
	try := func(node *server) {
		stranger := newCaller(t, node)
		renamed := slices.Concat(statement[:8], stranger.identity[:], statement[40:])
		public, key, _ := ed25519.GenerateKey(nil)
		claim := renamed[:statementSize-ed25519.PublicKeySize-ed25519.SignatureSize]
		signed := slices.Concat(claim, public, ed25519.Sign(key, append([]byte("tandem rendezvous statement 1\x00"), claim...)))
		for what, s := range map[string][]byte{"the host's statement": statement, "one in another name": renamed, "one under another key": signed} {
			if got := stranger.say(t, slices.Concat([]byte(rawRegister), s, []byte{0})); string(got) != rawRefusal+signalling.ErrUnproven.Reason {
				t.Errorf("%s was answered with %q", what, got)
			}
		}
	}
	try(a)
	try(b)
	a.kill(t)
	try(b)
	try(c)
	waitFor(t, "the host has its code", func() bool { return watch(unhurried(t), c.address, host.Code()) == nil })
}

func TestClusterUnitesARoomThatWasReopenedTwice(t *testing.T) {
	a, b, c := startCluster(t)
	public, key, _ := ed25519.GenerateKey(nil)
	callers := []*caller{newCaller(t, a), newCaller(t, a)}
	var clients []*nodetest.Client
	for i, member := range callers {
		clients = append(clients, member.connect(t, wire.ID(i+1)))
	}
	// Without a router, this is their only sign of life.
	register := func() {
		for _, client := range clients {
			if _, err := client.Register(unhurried(t), key, signalling.Role{}, nil); err != nil {
				t.Fatal(err)
			}
		}
	}
	register()
	a.kill(t)
	began := time.Now()
	for i, node := range []*server{b, c} {
		callers[i].turnTo(node.listen)
		clients[i].Turned()
	}
	waitFor(t, "both are on one node", func() bool { register(); return *callers[0].node.Load() == *callers[1].node.Load() })
	t.Logf("united after %v", time.Since(began).Round(time.Millisecond))
	register()
	room := code.Of(public).String()
	if x, y := len(b.doorsOf(t, room)), len(c.doorsOf(t, room)); x+y != 2 || x == 1 {
		t.Errorf("the nodes have %d and %d members", x, y)
	}
}

func TestClusterIsReplacedUnderLoad(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there is no SIGTERM")
	}
	a, b, c := startCluster(t)
	old, fresh := []*server{a, b, c}, []*server{newServer(t), newServer(t), newServer(t)}
	var all []string
	for _, node := range slices.Concat(old, fresh) {
		all = append(all, node.listen)
	}
	host, guest := relayedMatch(t, a)
	codes := []string{host.Code()}
	for i := range 12 {
		room, err := p2p.Host(unhurried(t), relayedBy(old[i%3].address), p2p.Rules{})
		if err != nil {
			t.Fatal(err)
		}
		atEnd(t, func() { _ = room.Close() })
		codes = append(codes, room.Code())
	}

	var joins atomic.Int64
	var slowest [3]time.Duration
	var load sync.WaitGroup
	loading, stop := context.WithCancel(t.Context())
	defer load.Wait()
	defer stop()
	for worker := range slowest {
		load.Go(func() {
			for i := 0; loading.Err() == nil; i++ {
				began, first := time.Now(), (worker+i)%len(all)
				if err := watch(t.Context(), strings.Join(slices.Concat(all[first:], all[:first]), ","), codes[int(joins.Add(1))%len(codes)]); err != nil {
					t.Errorf("a join failed after %v: %v", time.Since(began), err)
				}
				slowest[worker] = max(slowest[worker], time.Since(began))
				time.Sleep(30 * time.Millisecond)
			}
		})
	}
	var drains []string
	for i, node := range old {
		fresh[i].start(t, node)
		began := time.Now()
		if err := errors.Join(node.process.Process.Signal(syscall.SIGTERM), node.process.Wait()); err != nil {
			t.Fatal(err)
		}
		drains = append(drains, fmt.Sprint(time.Since(began).Round(time.Millisecond)))
		playOn(t, host, guest)
	}
	stop()
	load.Wait()
	t.Logf("%d joins, the slowest in %v; the nodes stopped in %v", joins.Load(), slices.Max(slowest[:]).Round(time.Millisecond), drains)
	for i, room := range codes {
		if err := watch(unhurried(t), fresh[i%3].address, room); err != nil {
			t.Errorf("a room was lost: %v", err)
		}
	}
}

func TestClusterSettingsAreChecked(t *testing.T) {
	for want, args := range map[string][]string{
		"openssl rand":     {"--cluster-listen", "127.0.0.1:0", "--cluster-key", "sesame"},
		"--cluster-listen": {"--cluster-join", sparePort(t)},
	} {
		_, stderr, exit := runToEnd(t, "rendezvous", append(args, "--listen", "127.0.0.1:0", "--admin", "off")...)
		if exit == 0 || !strings.Contains(stderr, want) || strings.Contains(stderr, "sesame") {
			t.Errorf("%v: exit %d, %q", args, exit, stderr)
		}
	}
}
