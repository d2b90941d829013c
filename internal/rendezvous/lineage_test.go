package rendezvous

import (
	"crypto/rand"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/wire"
)

// lobby is a directory with a clock, whose visitors are known by their IDs.
type lobby struct {
	*directory
	t        *testing.T
	now      time.Duration
	visitors map[wire.ID]*visitor
	evicted  int
}

func newLobby(t *testing.T) *lobby {
	return &lobby{directory: newDirectory(defaultLimits, relay.New(rand.Reader, nil)), t: t, visitors: map[wire.ID]*visitor{}}
}

func (l *lobby) member(id wire.ID, room code.Code, role Role, wantHeld bool) {
	l.t.Helper()
	if l.visitors[id] == nil {
		l.visitors[id] = &visitor{identity: wire.Identity{byte(id)}, evict: func() { l.evicted++ }}
	}
	reply, err := l.register(l.now, l.visitors[id], statement{Claim: claim{Code: room, ID: id, Role: role}})
	if err != nil || reply.Held != wantHeld {
		l.t.Fatalf("%d registers: held %v, %v", id, reply.Held, err)
	}
}

// wantDoors knocks at room 1 with the identity of a member, or of none.
func (l *lobby) wantDoors(as byte, wantErr error, want ...wire.ID) {
	l.t.Helper()
	v := &visitor{identity: wire.Identity{as}}
	reply, err := l.knock(l.now, v, knock{Code: 1, ID: 99})
	l.leave(v)
	var got []wire.ID
	for _, s := range reply.Doors[:reply.Count] {
		got = append(got, s.Claim.ID)
	}
	if !errors.Is(err, wantErr) || fmt.Sprint(got) != fmt.Sprint(want) {
		l.t.Fatalf("got %v, %v; want %v, %v", got, err, want, wantErr)
	}
}

func TestTheOrderOfDoors(t *testing.T) {
	l := newLobby(t)
	l.member(1, 1, Role{Host: true, Term: 2}, false)
	l.wantDoors(1, nil, 1)
	l.member(2, 1, Role{Host: true, Term: 1}, false)
	for id := range wire.ID(3) {
		l.member(3+id, 1, Role{Term: 2}, false)
	}
	l.wantDoors(0, nil, 1, 2, 5, 4)
	l.wantDoors(1, nil, 2, 5, 4, 3)
	l.now = aliveFor
	l.member(3, 1, Role{}, false)
	l.wantDoors(0, nil, 3, 1, 2, 5)
	l.now = goneAfter
	l.wantDoors(0, nil, 3)
	l.now += aliveFor
	l.wantDoors(0, ErrNoRoom)
	l.member(4, 1, Role{}, false)
	l.wantDoors(0, nil, 4)
}

func TestALineageKeepsTheCodeWhileItLives(t *testing.T) {
	l := newLobby(t)
	l.member(1, 1, Role{Host: true}, false)
	l.member(2, 1, Role{}, false)
	l.now = aliveFor - 1
	l.member(2, 1, Role{Lineage: 1, Host: true}, true)
	l.wantDoors(0, nil, 1)
	l.now++
	l.wantDoors(0, ErrNoHost)
	l.member(2, 1, Role{Lineage: 1, Host: true}, false)
	if l.evicted != 1 || l.visitors[1].room != nil {
		t.Fatalf("%d were evicted", l.evicted)
	}
	l.member(1, 1, Role{Host: true}, true)
	l.wantDoors(0, nil, 2)
	l.leave(l.visitors[1])
	l.member(2, 1, Role{Lineage: 2}, false) // its own former claim is no rival
}

func TestANewKeyPartsFromThoseWhoStayBehind(t *testing.T) {
	l := newLobby(t)
	together := func() bool { return l.visitors[1].room.space == l.visitors[2].room.space }
	wait := func(d time.Duration, wantEvicted int) {
		t.Helper()
		l.now += d
		if l.separate(l.now); l.evicted != wantEvicted {
			t.Fatalf("%d evicted at %v", l.evicted, l.now)
		}
	}
	for room := range code.Code(2) {
		l.member(1, room, Role{}, false)
		l.member(2, room, Role{}, false)
	}
	wait(lodgeFor, 0)
	l.member(1, 2, Role{}, false)
	if wait(lodgeFor/2, 0); !together() {
		t.Error("parted at once")
	}
	wait(lodgeFor/2, 1)
	if l.member(1, 2, Role{}, false); together() {
		t.Error("never parted")
	}
}
