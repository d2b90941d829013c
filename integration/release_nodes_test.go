//go:build !race

package integration

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// peersAt are the peers of one release, at a node of any.
type peersAt struct {
	machine
	t    *testing.T
	node string
}

func (p peersAt) start(args ...string) *sidecar {
	p.t.Helper()
	return startSidecarOn(p.t, p.machine, append(args, "--listen=127.0.0.1:0", "--rendezvous", p.node)...)
}

func nodeOf(t *testing.T, m machine, args ...string) string {
	t.Helper()
	address, _ := startNodeOn(t, m, append(args, "--listen=127.0.0.1:0", "--admin=off")...)
	return address
}

func wantReason(t *testing.T, err error, reason string, words ...string) {
	t.Helper()
	e, ok := errors.AsType[*callError](err)
	if !ok || e.Data.Reason != reason || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(e.Message, w) }) {
		t.Fatalf("got %v; want %s, with %q", err, reason, words)
	}
}

type listedRoom struct {
	Code, Title    string
	Tags           []string
	Players, Seats int
}

// awaitRooms runs the table's games until the asker's list has so many rooms.
func awaitRooms(tb *table, asker *sidecar, n int) []listedRoom {
	tb.t.Helper()
	var page struct{ Rooms []listedRoom }
	var asked time.Time
	tb.until("the list", func() bool {
		if time.Since(asked) > time.Second/2 { // a node limits how often it is asked
			asked = time.Now()
			asker.must(tb.t, "rooms", params{"game": game}, &page)
		}
		return len(page.Rooms) == n
	})
	return page.Rooms
}

// seek begins a quick match for two. The side-car is busy until the channel has given its result.
func seek(s *sidecar) <-chan error {
	found := make(chan error, 1)
	go func() {
		found <- s.call("quick_match", params{"game": game, "players": 2, "tags": []string{"eu"}}, &struct{ Seats *[]int }{&s.seats})
	}()
	return found
}

func awaitMatch(t *testing.T, searches ...<-chan error) {
	t.Helper()
	for _, found := range searches {
		select {
		case err := <-found:
			if err != nil {
				t.Fatal("quick_match: ", err)
			}
		case <-time.After(patience):
			t.Fatal("a seeker was left waiting")
		}
	}
}

func playBy(t *testing.T, path string, a, b *sidecar) {
	t.Helper()
	tb, _ := gather(t, params{}, a, b)
	tb.untilEach("the path "+path, func(s *sidecar) bool { return s.peers(t)[0].Path == path })
	tb.play()
}

// testService has the peers of one release use all that the node of another offers.
func testService(t *testing.T, node, peers machine) {
	for name, use := range map[string]func(*testing.T, peersAt){
		"direct":  func(t *testing.T, p peersAt) { playBy(t, "direct", p.start(), p.start()) },
		"relayed": func(t *testing.T, p peersAt) { playBy(t, "relay", p.start("--relay-only"), p.start("--relay-only")) },
		"a list": func(t *testing.T, p peersAt) {
			guest := p.start()
			tb, code := open(t, p.start(), params{"players": 2, "public": true, "title": "Ann's room", "tags": []string{"eu"}})
			room := awaitRooms(tb, guest, 1)[0]
			if room.Code != code || room.Title != "Ann's room" || !slices.Equal(room.Tags, []string{"eu"}) || room.Players != 1 || room.Seats != 2 {
				t.Errorf("the room %s is listed as %+v", code, room)
			}
			tb.join(guest, room.Code)
			tb.play()
		},
		"a quick match": func(t *testing.T, p peersAt) {
			a, b := p.start(), p.start()
			awaitMatch(t, seek(a), seek(b))
			table{t, []*sidecar{a, b}}.play()
		},
		"a token": func(t *testing.T, p peersAt) {
			p.node = nodeOf(t, node, "--admit-token-secret", tokenSecret)
			for _, bad := range []string{"none", signed(t, -time.Hour, game), signed(t, time.Hour, "another/1")} {
				wantReason(t, p.start("--credential", bad).call("host", params{"game": game, "players": 2}, nil), "not_admitted")
			}
			token := "--credential=" + signed(t, time.Hour, game)
			playBy(t, "relay", p.start(token, "--relay-only"), p.start(token))
		},
		// From three on, a host has the node copy its feed if both of them can.
		"spectators": func(t *testing.T, p peersAt) {
			tb, code := gather(t, params{"public": true}, p.start(), p.start())
			for range 3 {
				tb.joinWith(p.start("--relay-only"), code, params{"spectate": true})
			}
			tb.untilEach("the state", func(s *sidecar) bool { return s.confirmed > 0 })
			tb.play()
			tb.play()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			use(t, peersAt{peers, t, nodeOf(t, node)})
		})
	}
}

func TestReleasedPeersPlayThroughTodaysNode(t *testing.T) {
	for _, r := range releases {
		t.Run(r.commit, func(t *testing.T) { testService(t, thisMachine{}, r.programs(t)) })
	}
}

func TestTheReleasedNodeServesTodaysPeers(t *testing.T) {
	released := lastRelease().programs(t)
	testService(t, released, thisMachine{})
	t.Run("but for a quick match of over 32", func(t *testing.T) {
		s := peersAt{thisMachine{}, t, nodeOf(t, released)}.start()
		wantReason(t, s.call("quick_match", params{"game": game, "players": 33, "rollback": false}, nil), "mismatch", "at most 32")
	})
}

// logging is this machine, with a program's log going to a file.
type logging struct{ file string }

func (l logging) Start(cmd *exec.Cmd) error {
	log, err := os.Create(l.file)
	if err != nil {
		return err
	}
	cmd.Stderr = log
	return errors.Join(cmd.Start(), log.Close())
}

// knock has a peer try to join while the table's games run, and returns the outcome.
func (tb table) knock(s *sidecar, code string) error {
	tb.t.Helper()
	answered := make(chan error, 1)
	go func() { answered <- s.call("join", params{"game": game, "code": code}, nil) }()
	tb.until("the answer to join", func() bool { return len(answered) > 0 })
	return <-answered
}

func TestReleasedPeersAndTodaysAreKeptApartAndTold(t *testing.T) {
	released := lastRelease().programs(t)
	versions := []string{"version 1", "version 2"}
	for name, node := range map[string]machine{"today's node": thisMachine{}, "the released node": released} {
		at := func(t *testing.T) (old, today peersAt) {
			t.Parallel()
			address := nodeOf(t, node)
			return peersAt{released, t, address}, peersAt{thisMachine{}, t, address}
		}
		t.Run(name+"/a list", func(t *testing.T) {
			old, today := at(t)
			log := logging{filepath.Join(t.TempDir(), "log")}
			oldRoom, oldCode := open(t, old.start(), params{"players": 2, "public": true})
			room, code := open(t, peersAt{log, t, today.node}.start(), params{"players": 2, "public": true})
			oldGuest, guest := old.start(), today.start()
			both := &table{t, slices.Concat(oldRoom.players, room.players)}
			awaitRooms(both, oldGuest, 2)
			awaitRooms(both, guest, 2)

			wantReason(t, both.knock(guest, oldCode), "mismatch", versions...)
			wantReason(t, both.knock(oldGuest, code), "mismatch", versions...)
			room.untilEvent("mismatched protocol")
			room.until("the host's log", func() bool {
				text, _ := os.ReadFile(log.file) // with none, it goes on waiting
				return strings.Contains(string(text), "the joiner speaks version 1 of the Tandem protocol, and this room version 2")
			})

			// No seat is lost, and each guest can go on to the next room in its list.
			oldRoom.join(oldGuest, oldCode)
			oldRoom.play()
			room.join(guest, code)
			room.play()
		})
		t.Run(name+"/a private room", func(t *testing.T) {
			old, today := at(t)
			oldRoom, oldCode := open(t, old.start(), params{"players": 2})
			wantReason(t, oldRoom.knock(today.start(), oldCode), "mismatch", versions...)
			// The release knows only codes of three groups, so it gives up before it asks anyone.
			room, code := open(t, today.start(), params{"players": 2})
			oldGuest := old.start()
			wantReason(t, room.knock(oldGuest, code), "bad_code", "needs 12", "has 20")
			wantReason(t, room.knock(oldGuest, code[:len(unusedCode)]), "mismatch", versions...)
			room.untilEvent("mismatched protocol")
		})
		t.Run(name+"/a quick match", func(t *testing.T) {
			old, today := at(t)
			olds, todays := []*sidecar{old.start(), old.start()}, []*sidecar{today.start(), today.start()}
			oldSearch, search := seek(olds[0]), seek(todays[0])
			select {
			case err := <-oldSearch:
				t.Fatalf("the released peer was grouped with today's: %v", err)
			case err := <-search:
				t.Fatalf("today's peer was grouped with the released one: %v", err)
			case <-time.After(3 * time.Second): // several times what a group takes on loopback
			}
			awaitMatch(t, oldSearch, seek(olds[1]))
			table{t, olds}.play()
			awaitMatch(t, search, seek(todays[1]))
			table{t, todays}.play()
		})
	}
}
