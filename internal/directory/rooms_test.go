package directory

import (
	"crypto/rand"
	"errors"
	mathrand "math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

func smallRegistry() *registry {
	return newRegistry(limits{Limits: Limits{Rooms: 2, RoomsPerAddress: 9}, members: 3, joiners: 2}, relay.New(rand.Reader, nil))
}

func TestWhoMayHaveAnEntry(t *testing.T) {
	const joiner, member = -2, -1 // otherwise a host's term
	d := smallRegistry()
	for i, step := range []struct {
		who     byte
		room    code.Code
		id      wire.ID
		role    int
		err     error
		host    wire.ID
		evicted byte
	}{
		{who: 'a', room: 1, id: 1, role: 1},
		{who: 'b', room: 1, id: 1, role: member, err: signalling.ErrTaken},
		{who: 'b', room: 1, id: 1, role: joiner, err: signalling.ErrTaken},
		{who: 'a', room: 1, id: 1, role: joiner, err: signalling.ErrTaken},
		{who: 'b', room: 1, id: 2, role: 0},
		{who: 'c', room: 1, id: 3, role: joiner, host: 1}, // the highest term
		{who: 'd', room: 1, id: 3, role: joiner, err: signalling.ErrTaken},
		{who: 'd', room: 1, id: 4, role: joiner, host: 1},
		{who: 'e', room: 1, id: 5, role: joiner, err: signalling.ErrRoomFull},
		{who: 'b', room: 1, id: 2, role: 1, evicted: 'b'},
		{who: 'd', room: 1, id: 4, role: joiner, host: 2, evicted: 'd'}, // of equal terms, the latest
		{who: 'e', room: 1, id: 3, role: member, evicted: 'c'},
		{who: 'f', room: 1, id: 6, role: member, err: signalling.ErrRoomFull},
		{who: 'a', room: 1, id: 1, role: 1, evicted: 'a'},
		{who: 'f', room: 2, id: 1, role: 0},
		{who: 'g', room: 3, id: 1, role: 0, err: signalling.ErrNodeFull},
	} {
		var evicted byte
		for _, r := range d.rooms {
			for _, v := range r.entries {
				v.evict = func() { evicted = v.identity[0] }
			}
		}
		v := &Client{identity: wire.Identity{step.who}}
		var contact signalling.Opened
		var err error
		if step.role == joiner {
			contact, err = d.knock(0, v, signalling.Knock{Code: step.room, ID: step.id})
		} else {
			_, err = d.register(0, v, signalling.Statement{Claim: signalling.Claim{Code: step.room, Identity: v.identity, ID: step.id, Role: signalling.Role{Host: step.role >= 0, Term: uint64(step.role)}}})
		}
		if !errors.Is(err, step.err) || contact.Contacts[0].Claim.ID != step.host || evicted != step.evicted {
			t.Fatalf("step %d: %v, host %v, evicted %q", i, err, contact.Contacts[0].Claim.ID, evicted)
		}
	}
}

func TestEntriesAndSessionsStayInStep(t *testing.T) {
	d, rng := smallRegistry(), mathrand.New(mathrand.NewPCG(1, 2))
	var clients [12]Client
	for i := range clients {
		clients[i] = Client{identity: wire.Identity{byte(i / 2)}, evict: func() {}}
	}
	for step := range 20000 {
		v, c, id := &clients[rng.IntN(len(clients))], code.Code(rng.IntN(3)), wire.ID(1+rng.IntN(6))
		now := time.Duration(step) * time.Second / 2
		d.separate(now)
		switch rng.IntN(4) {
		case 0:
			_, _ = d.register(now, v, signalling.Statement{Claim: signalling.Claim{Code: c, ID: id, Role: signalling.Role{Lineage: rng.Uint32N(2)}}})
		case 1:
			d.leave(now, v)
		default:
			_, _ = d.knock(now, v, signalling.Knock{Code: c, ID: id})
		}
		entries, members := 0, 0
		for i := range clients {
			if v := &clients[i]; v.room != nil {
				if entries++; d.rooms[v.room.code] != v.room || v.room.entries[v.id] != v || v.room.space.entries[v.id] != v {
					t.Fatalf("step %d: Client %d is in no room of the node's", step, i)
				}
			}
		}
		for _, r := range d.rooms {
			if members += r.members; r.members == 0 || r.members > d.limits.members || len(r.entries)-r.members > d.limits.joiners {
				t.Fatalf("step %d: %d members among %d", step, r.members, len(r.entries))
			}
		}
		if sessions := d.relay.Stats().Sessions; sessions != entries || d.members != members || d.joiners != entries-members {
			t.Fatalf("step %d: %d sessions, %d entries, %d members; counted %d and %d", step, sessions, entries, members, d.members, d.joiners)
		}
	}
}

func TestOneAddressCannotUseUpARoomsJoiners(t *testing.T) {
	d := newRegistry(defaultLimits, relay.New(rand.Reader, nil))
	if _, err := d.register(0, &Client{}, signalling.Statement{Claim: signalling.Claim{Code: 1, ID: 1}}); err != nil {
		t.Fatal(err)
	}
	id := wire.ID(1)
	call := func(from string) (*Client, error) {
		v := &Client{identity: wire.Identity{1}, source: netip.MustParsePrefix(from)}
		id++
		_, err := d.knock(0, v, signalling.Knock{Code: 1, ID: id})
		return v, err
	}
	// The stranger holds as many places as it may, and leaves each only once it has been refused another.
	var waiting []*Client
	tries := 0
	for ; tries < 1000; tries++ {
		v, err := call("192.0.2.1/32")
		if errors.Is(err, signalling.ErrGuessing) {
			break
		} else if err == nil {
			waiting = append(waiting, v)
			continue
		}
		tries--
		d.leave(0, waiting[0])
		waiting = waiting[1:]
	}
	if _, err := call("192.0.2.2/32"); err != nil || tries < failBurst || tries > failBurst+joinersPerAddress+1 {
		t.Errorf("the stranger had %d tries, and then a friend got %v", tries, err)
	}
}
