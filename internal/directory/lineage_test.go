package directory

import (
	"crypto/rand"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

// lobby is a directory with a clock, whose clients are known by their IDs.
type lobby struct {
	*registry
	t       *testing.T
	now     time.Duration
	clients map[wire.ID]*Client
	evicted int
}

func newLobby(t *testing.T) *lobby {
	return &lobby{registry: newRegistry(defaultLimits, relay.New(rand.Reader, nil)), t: t, clients: map[wire.ID]*Client{}}
}

func (l *lobby) member(id wire.ID, room code.Code, role signalling.Role, wantHeld bool) {
	l.t.Helper()
	if l.clients[id] == nil {
		l.clients[id] = &Client{identity: wire.Identity{byte(id)}, evict: func() { l.evicted++ }}
	}
	reply, err := l.register(l.now, l.clients[id], signalling.Statement{Claim: signalling.Claim{Code: room, ID: id, Role: role}})
	if err != nil || reply.Held != wantHeld {
		l.t.Fatalf("%d registers: held %v, %v", id, reply.Held, err)
	}
}

// wantContacts knocks at room 1 with the identity of a member, or of none.
func (l *lobby) wantContacts(as byte, wantErr error, want ...wire.ID) {
	l.t.Helper()
	v := &Client{identity: wire.Identity{as}}
	reply, err := l.knock(l.now, v, signalling.Knock{Code: 1, ID: 99})
	l.leave(l.now, v)
	var got []wire.ID
	for _, s := range reply.Contacts[:reply.Count] {
		got = append(got, s.Claim.ID)
	}
	if !errors.Is(err, wantErr) || fmt.Sprint(got) != fmt.Sprint(want) {
		l.t.Fatalf("got %v, %v; want %v, %v", got, err, want, wantErr)
	}
}

func TestTheOrderOfContacts(t *testing.T) {
	l := newLobby(t)
	l.member(1, 1, signalling.Role{Host: true, Term: 2}, false)
	l.wantContacts(1, nil, 1)
	l.member(2, 1, signalling.Role{Host: true, Term: 1}, false)
	for id := range wire.ID(3) {
		l.member(3+id, 1, signalling.Role{Term: 2}, false)
	}
	l.wantContacts(0, nil, 1, 2, 5, 4)
	l.wantContacts(1, nil, 2, 5, 4, 3)
	l.now = aliveFor
	l.member(3, 1, signalling.Role{}, false)
	l.wantContacts(0, nil, 3, 1, 2, 5)
	l.now = goneAfter
	l.wantContacts(0, nil, 3)
	l.now += aliveFor
	l.wantContacts(0, signalling.ErrNoRoom)
	l.member(4, 1, signalling.Role{}, false)
	l.wantContacts(0, nil, 4)
}

func TestALineageKeepsTheCodeWhileItLives(t *testing.T) {
	l := newLobby(t)
	l.member(1, 1, signalling.Role{Host: true}, false)
	l.member(2, 1, signalling.Role{}, false)
	l.now = aliveFor - 1
	l.member(2, 1, signalling.Role{Lineage: 1, Host: true}, true)
	l.wantContacts(0, nil, 1)
	l.now++
	l.wantContacts(0, signalling.ErrNoHost)
	l.member(2, 1, signalling.Role{Lineage: 1, Host: true}, false)
	if l.evicted != 1 || l.clients[1].room != nil {
		t.Fatalf("%d were evicted", l.evicted)
	}
	l.member(1, 1, signalling.Role{Host: true}, true)
	l.wantContacts(0, nil, 2)
	l.leave(l.now, l.clients[1])
	l.member(2, 1, signalling.Role{Lineage: 2}, false) // its own former claim is no rival
}

func TestANewKeyPartsFromThoseWhoStayBehind(t *testing.T) {
	l := newLobby(t)
	together := func() bool { return l.clients[1].room.space == l.clients[2].room.space }
	wait := func(d time.Duration, wantEvicted int) {
		t.Helper()
		l.now += d
		if l.separate(l.now); l.evicted != wantEvicted {
			t.Fatalf("%d evicted at %v", l.evicted, l.now)
		}
	}
	for room := range code.Code(2) {
		l.member(1, room, signalling.Role{}, false)
		l.member(2, room, signalling.Role{}, false)
	}
	wait(shareFor, 0)
	l.member(1, 2, signalling.Role{}, false)
	if wait(shareFor/2, 0); !together() {
		t.Error("parted at once")
	}
	wait(shareFor/2, 1)
	if l.member(1, 2, signalling.Role{}, false); together() {
		t.Error("never parted")
	}
}
