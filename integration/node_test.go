package integration

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/p2p"
)

const (
	accessKey   = "an-access-key-for-tests"
	tokenSecret = "a-token-secret-that-only-tests-use"
	unusedCode  = "K7QX-M2PA-9TRD"
)

// operated is a node as its operator sees it: a process, a log and an admin port.
type operated struct {
	t                       *testing.T
	cmd                     *exec.Cmd
	address, admin, logFile string
}

func operate(t *testing.T, args ...string) *operated {
	t.Helper()
	n := &operated{t: t, logFile: filepath.Join(t.TempDir(), "log")}
	n.cmd = program(t, "rendezvous", append(args, "--listen=127.0.0.1:0", "--admin=127.0.0.1:0", "--log-format=json", "--log-level=debug")...)
	log, logErr := os.Create(n.logFile)
	n.cmd.Stderr = log
	stdout, outErr := n.cmd.StdoutPipe()
	if err := errors.Join(logErr, outErr, n.cmd.Start(), log.Close()); err != nil {
		t.Fatal(err)
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatalf("the node logged %q", n.log())
	}
	n.address = strings.TrimPrefix(strings.TrimSpace(line), "listening on ")
	n.await("the admin port", func() bool {
		for line := range bytes.Lines(n.log()) {
			var entry struct{ Admin string }
			if json.Unmarshal(line, &entry) == nil && entry.Admin != "" {
				n.admin = entry.Admin
			}
		}
		return n.admin != ""
	})
	return n
}

func (n *operated) log() []byte {
	text, _ := os.ReadFile(n.logFile) // a test that gets nothing fails
	return text
}

func (n *operated) await(what string, done func() bool) {
	n.t.Helper()
	for end := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			n.t.Fatalf("waited in vain for %s", what)
		}
	}
}

func (n *operated) get(path string) (status int, body string) {
	n.t.Helper()
	response, err := http.Get("http://" + n.admin + path)
	if err != nil {
		n.t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // as for log
	return response.StatusCode, string(text)
}

func (n *operated) metric(series string) (v float64) {
	n.t.Helper()
	_, body := n.get("/metrics")
	_, rest, _ := strings.Cut(body, "\ntandem_"+series+" ")
	_, _ = fmt.Sscan(rest, &v) // a series that is absent has counted nothing
	return v
}

func (n *operated) signal(s os.Signal) {
	n.t.Helper()
	if runtime.GOOS == "windows" {
		n.t.Skip("Windows has no such signals")
	}
	if err := n.cmd.Process.Signal(s); err != nil {
		n.t.Fatal(err)
	}
}

func (n *operated) exits() {
	n.t.Helper()
	defer time.AfterFunc(patience, func() { _ = n.cmd.Process.Kill() }).Stop()
	if err := n.cmd.Wait(); err != nil {
		n.t.Fatalf("the node ended with %v", err)
	}
}

func (n *operated) peer(args ...string) *sidecar {
	n.t.Helper()
	return startSidecar(n.t, append(args, "--rendezvous", n.address)...)
}

func (n *operated) host(args ...string) error {
	n.t.Helper()
	return n.peer(args...).call("host", params{"game": game, "players": 2}, nil)
}

// refused wants the node's own reason to reach both the player and the operator.
func (n *operated) refused(got error, reason string, want *signalling.Error) {
	n.t.Helper()
	if e, ok := errors.AsType[*callError](got); !ok || e.Data.Reason != reason || !strings.Contains(e.Message, want.Message) {
		n.t.Errorf("got %v; want %s: %v", got, reason, want)
	}
	if n.metric(fmt.Sprintf("refusals_total{reason=%q}", want.Reason)) == 0 {
		n.t.Errorf("the metrics count no %s", want.Reason)
	}
}

func signed(t *testing.T, life time.Duration, forGame string) string {
	t.Helper()
	claims := jwt.MapClaims{"exp": time.Now().Add(life).Unix(), "game": forGame}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(tokenSecret))
	if err != nil {
		t.Fatal(err)
	}
	return token
}

func TestNodeLimitsRefuseClearly(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]*signalling.Error{
		"--max-peers=1": signalling.ErrNodeFull, "--max-peers-per-address=1": signalling.ErrCrowded,
		"--max-rooms=1": signalling.ErrNodeFull, "--max-rooms-per-address=1": signalling.ErrTooManyRooms,
	} {
		t.Run(flag, func(t *testing.T) {
			n := operate(t, flag)
			if err := n.host(); err != nil {
				t.Fatal(err)
			}
			n.refused(n.host(), "node_limit", want)
		})
	}
	t.Run("guesses", func(t *testing.T) {
		n := operate(t, "--max-guesses-per-minute=1")
		guesser := n.peer()
		var err error
		for range 4 {
			err = guesser.call("join", params{"game": game, "code": unusedCode}, nil)
		}
		n.refused(err, "node_limit", signalling.ErrGuessing)
	})
	t.Run("message", func(t *testing.T) {
		n := operate(t, "--max-message=1KiB")
		n.refused(n.host("--credential", strings.Repeat("x", 1024)), "node_limit", signalling.ErrTooLong)
		meet(t, n.peer(), n.peer())
	})
}

func TestNodeKeepsToItsRelayBudget(t *testing.T) {
	t.Parallel()
	settings := []string{"--relay-budget=20kB", "--key", filepath.Join(t.TempDir(), "node.key")}
	n := operate(t, settings...)
	host, guest := n.peer("--relay-only"), n.peer("--relay-only")
	meet(t, host, guest)
	table{t: t, players: []*sidecar{host, guest}}.until("the budget to be spent", func() bool { return n.metric("relay_month_bytes") >= 20e3 })
	n.refused(n.host("--relay-only"), "node_limit", signalling.ErrRelayBudget)
	n.signal(os.Interrupt)
	n.exits()

	n = operate(t, settings...)
	n.refused(n.host("--relay-only"), "node_limit", signalling.ErrRelayBudget)
	host, guest = n.peer(), n.peer()
	meet(t, host, guest)
	table{t: t, players: []*sidecar{host, guest}}.play()
}

func TestNodeAdmission(t *testing.T) {
	t.Parallel()
	t.Run("games", func(t *testing.T) {
		n := operate(t, "--admit-games=chain/*")
		meet(t, n.peer(), n.peer())
		n.refused(n.peer().call("host", params{"game": "pong/1", "players": 2}, nil), "not_admitted", signalling.ErrWrongGame)
	})
	t.Run("keys", func(t *testing.T) {
		n := operate(t, "--admit-keys", accessKey+"-old,"+accessKey)
		code := meet(t, n.peer("--credential", accessKey), n.peer("--credential", accessKey+"-old"))
		n.refused(n.host(), "not_admitted", signalling.ErrNotAdmitted)
		n.refused(n.peer("--credential=wrong").call("join", params{"game": game, "code": code}, nil), "not_admitted", signalling.ErrNotAdmitted)
	})
	t.Run("tokens", func(t *testing.T) {
		n := operate(t, "--admit-token-secret", tokenSecret)
		good := "--credential=" + signed(t, time.Hour, game)
		meet(t, n.peer(good), n.peer(good))
		n.refused(n.host("--credential", signed(t, time.Hour, "pong/1")), "not_admitted", signalling.ErrNotAdmitted)
		n.refused(n.host("--credential", signed(t, -time.Hour, game)), "not_admitted", signalling.ErrExpired)
	})
	t.Run("tunnels", func(t *testing.T) {
		n := operate(t, "--admit-tunnels=false")
		meet(t, n.peer(), n.peer())
		_, stderr, exit := runToEnd(t, "peer", "tunnel", "join", unusedCode, "--rendezvous", n.address, "--listen=127.0.0.1:0")
		if exit != 1 || !strings.Contains(stderr, signalling.ErrNoTunnels.Message) {
			t.Errorf("exit %d, stderr %q", exit, stderr)
		}
	})
}

func TestNodeListsRooms(t *testing.T) {
	t.Parallel()
	n := operate(t, "--admit-keys", accessKey)
	key := "--credential=" + accessKey
	var ranked, casual, private struct{ Code string }
	n.peer(key).must(t, "host", params{"game": game, "players": 2, "public": true, "title": "Ann's room", "tags": []string{"ranked"}}, &ranked)
	n.peer(key).must(t, "host", params{"game": game, "players": 2, "public": true}, &casual)
	n.peer(key).must(t, "host", params{"game": game, "players": 2}, &private)
	list := func(args ...string) string {
		stdout, stderr, _ := runToEnd(t, "peer", append([]string{"rooms", "--rendezvous", n.address, "--game", game}, args...)...)
		return stdout + stderr
	}
	n.await("both rooms to be public", func() bool { return n.metric("public_rooms") == 2 })
	if all := list(key); !strings.Contains(all, ranked.Code) || !strings.Contains(all, casual.Code) || strings.Contains(all, private.Code) {
		t.Errorf("all rooms: %q", all)
	}
	if some := list(key, "--tag=ranked"); !strings.Contains(some, "Ann's room") || strings.Contains(some, casual.Code) {
		t.Errorf("by tag: %q", some)
	}
	if none := list(); !strings.Contains(none, signalling.ErrNotAdmitted.Message) || strings.Contains(none, ranked.Code) {
		t.Errorf("without the key: %q", none)
	}
}

// On loopback, every peer has the same address.
func TestNodeTakesALANPartyOnItsDefaults(t *testing.T) {
	const peers = 100
	n := operate(t)
	options := p2p.Options{Game: game, Rendezvous: n.address, Listen: "127.0.0.1:0"}
	rooms := make([]*p2p.Room, peers)
	var party sync.WaitGroup
	// One machine does the handshakes of a hundred here, and cannot do them all in the same seconds.
	arriving := make(chan struct{}, 5)
	for i := 0; i < peers; i += 2 {
		party.Go(func() {
			arriving <- struct{}{}
			defer func() { <-arriving }()
			_, listErr := p2p.Rooms(t.Context(), options, p2p.Query{})
			if _, err := p2p.Join(t.Context(), options, unusedCode); !errors.Is(err, p2p.ErrNoRoom) {
				t.Errorf("a mistyped code: %v", err)
			}
			var err error
			if rooms[i], err = p2p.Host(t.Context(), options, p2p.Rules{Timeout: patience}); err == nil {
				rooms[i+1], err = p2p.Join(t.Context(), options, rooms[i].Code())
			}
			if err = errors.Join(listErr, err); err != nil {
				t.Error(err)
			}
		})
	}
	party.Wait()
	defer func() {
		for _, room := range rooms {
			if room != nil {
				party.Go(func() { _ = room.Close() })
			}
		}
		party.Wait()
	}()
	n.await("all to be in their rooms", func() bool { return t.Failed() || n.metric("members") == peers && n.metric("rooms") == peers/2 })
}

func TestNodeLogsNoSecretOrCode(t *testing.T) {
	t.Parallel()
	n := operate(t, "--admit-keys", accessKey, "--admit-token-secret", tokenSecret, "--drain-timeout=100ms")
	token, expired, wrong := signed(t, time.Hour, game), signed(t, -time.Hour, game), "a-key-for-another-node"
	code := meet(t, n.peer("--credential", accessKey), n.peer("--credential", token))
	for _, credential := range []string{expired, wrong, accessKey} {
		if n.peer("--credential", credential).call("join", params{"game": game, "code": unusedCode}, nil) == nil {
			t.Error("joined a room that is not there")
		}
	}
	_, metrics := n.get("/metrics")
	n.signal(syscall.SIGTERM)
	n.exits()

	log := n.log()
	for line := range bytes.Lines(log) {
		if !json.Valid(line) {
			t.Errorf("not JSON: %q", line)
		}
	}
	if !bytes.Contains(log, []byte(`"reason":"token_expired"`)) {
		t.Errorf("the log lacks its debug lines: %s", log)
	}
	bare := func(s string) string { return strings.ToLower(strings.ReplaceAll(s, "-", "")) }
	for _, secret := range []string{accessKey, tokenSecret, token, expired, wrong, code, unusedCode} {
		if strings.Contains(bare(string(log)+metrics), bare(secret)) {
			t.Errorf("%q is in the log or the metrics", secret)
		}
	}
}

func TestNodeDrains(t *testing.T) {
	t.Parallel()
	busy := func(t *testing.T, timeout string) (*operated, *sidecar) {
		n := operate(t, "--drain-timeout", timeout)
		host := n.peer()
		host.must(t, "host", params{"game": game, "players": 2}, nil)
		if status, _ := n.get("/readyz"); status != http.StatusOK {
			t.Errorf("readiness is %d", status)
		}
		return n, host
	}
	drain := func(n *operated) {
		n.signal(syscall.SIGTERM)
		n.await("readiness to end", func() bool {
			status, _ := n.get("/readyz")
			return status == http.StatusServiceUnavailable
		})
	}
	t.Run("until its rooms end", func(t *testing.T) {
		n, host := busy(t, "1h")
		drain(n)
		n.refused(n.host(), "node_limit", signalling.ErrDraining)
		if status, _ := n.get("/healthz"); status != http.StatusOK {
			t.Errorf("health is %d", status)
		}
		host.must(t, "leave", nil, nil)
		n.exits()
	})
	t.Run("until the timeout", func(t *testing.T) {
		n, _ := busy(t, "200ms")
		n.signal(syscall.SIGTERM)
		n.exits()
	})
	t.Run("until a second signal", func(t *testing.T) {
		n, _ := busy(t, "1h")
		drain(n)
		n.signal(syscall.SIGTERM)
		n.exits()
	})
	t.Run("not on SIGINT", func(t *testing.T) {
		n, _ := busy(t, "1h")
		n.signal(os.Interrupt)
		n.exits()
	})
}
