package rendezvous

import (
	"math"
	"net/netip"
	"time"

	"golang.org/x/time/rate"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

// visitor is one connection, which has an entry in at most one room.
type visitor struct {
	identity wire.Identity
	source   netip.Prefix
	evict    func() // ends the connection, without waiting

	// These are from its hello.
	greeted   bool
	game      string
	returning bool // it has had an entry before, here or elsewhere

	seeker *seeker // nil unless it is in a queue
	advert *signalling.Advert

	room      *room // nil if it has no entry
	id        wire.ID
	hidden    bool // its address is told to nobody
	ticket    relay.Ticket
	statement *statement    // nil for a joiner
	order     uint64        // of its registration, among all
	spoke     time.Duration // when it last registered
}

type room struct {
	code    code.Code
	entries map[wire.ID]*visitor
	members int
	holder  uint32 // the lineage that has the code
	space   *space
	founder netip.Prefix
	listed  *string // the game under which it is public

	opened, claimAt time.Duration
	reopened        bool // by a member that had lost its node
}

const never = time.Duration(math.MaxInt64)

// directory is the node's rooms, and keeps the relay's sessions in step with
// their entries. It checks no signature, and its caller makes one call at a time.
type directory struct {
	limits           limits
	relay            *relay.Relay
	rooms            map[code.Code]*room
	members, joiners int
	registrations    uint64
	founders         tally
	failures         allowances[caller]             // joiners that have left without a seat
	public           map[string]map[code.Code]*room // by game

	spaces         relay.Room              // the number of the latest
	lodgers        map[*room]time.Duration // rooms in another's space, and since when
	nextSeparation time.Duration
}

// caller is an address at a room's door.
type caller struct {
	source netip.Prefix
	room   code.Code
}

func newDirectory(l limits, r *relay.Relay) *directory {
	return &directory{
		limits: l, relay: r, rooms: map[code.Code]*room{}, lodgers: map[*room]time.Duration{},
		failures: allowances[caller]{rate: rate.Every(failEvery), burst: failBurst},
		founders: tally{}, public: map[string]map[code.Code]*room{},
	}
}

// hide notes what a request says of v's address. An entry cannot change its mind,
// as its relay session would not follow.
func (v *visitor) hide(hidden bool) error {
	if v.room != nil && v.hidden != hidden {
		return ErrBadMessage
	}
	v.hidden = hidden
	return nil
}

// register enters v as a member, or updates its statement.
func (d *directory) register(now time.Duration, v *visitor, s statement) (registered, error) {
	r := d.rooms[s.Claim.Code]
	if r == nil {
		if len(d.rooms) >= d.limits.Rooms {
			return registered{}, ErrNodeFull
		}
		if d.founders[v.source] >= d.limits.RoomsPerAddress {
			return registered{}, ErrTooManyRooms
		}
		r = &room{code: s.Claim.Code, entries: map[wire.ID]*visitor{}, holder: s.Claim.Lineage, space: d.spaceFor(v), founder: v.source, opened: now}
	}
	// A joiner gives way to a member. Or else anyone who had the code could
	// take the host's ID while the host reconnects.
	old := r.space.entries[s.Claim.ID]
	wasMember := old != nil && old.statement != nil
	if wasMember && old.identity != v.identity {
		return registered{}, ErrTaken
	}
	if (!wasMember || old.room != r) && r.members >= d.limits.members {
		return registered{}, ErrRoomFull
	}
	if err := d.enter(now, v, r, s.Claim.ID, &s); err != nil {
		return registered{}, err
	}
	d.registrations++
	v.order, v.spoke = d.registrations, now
	d.contend(now, r, s.Claim.Lineage)
	return registered{v.ticket, r.holder != s.Claim.Lineage}, nil
}

// knock enters v as a joiner, and returns its doors.
func (d *directory) knock(now time.Duration, v *visitor, k knock) (opened, error) {
	if v.statement != nil || k.ID == wire.Node {
		return opened{}, ErrBadMessage
	}
	r := d.rooms[k.Code]
	if r == nil {
		return opened{}, ErrNoRoom
	}
	doors, err := d.doors(now, r, v.identity)
	if err != nil {
		return opened{}, err
	}
	switch old := r.space.entries[k.ID]; {
	case old != nil && (old.identity != v.identity || old.statement != nil):
		return opened{}, ErrTaken
	case old == v: // it is staying
	case d.failures.spent(caller{v.source, r.code}):
		return opened{}, ErrGuessing
	case old == nil && (len(r.entries)-r.members >= d.limits.joiners || r.joinersFrom(v.source) >= joinersPerAddress):
		return opened{}, ErrRoomFull
	}
	var reply opened
	for _, door := range doors {
		reply.Doors[reply.Count] = *door.statement
		reply.Count++
	}
	err = d.enter(now, v, r, k.ID, nil)
	reply.Ticket = v.ticket
	return reply, err
}

func (r *room) joinersFrom(source netip.Prefix) (n int) {
	for _, v := range r.entries {
		if v.statement == nil && v.source == source {
			n++
		}
	}
	return n
}

// enter gives v an entry, in place of its last and of whoever had the ID. It keeps
// its relay session if that has the right space and ID. Rooms are swept only
// afterwards, so one outlives the swap of its only member.
func (d *directory) enter(now time.Duration, v *visitor, r *room, id wire.ID, s *statement) error {
	d.open(now, r)
	defer d.sweep(r)
	if v.room != nil {
		defer d.sweep(v.room)
	}
	if old := r.space.entries[id]; old == v {
		d.unlist(v)
	} else {
		if v.room != nil {
			d.remove(v)
		}
		if old != nil {
			defer d.sweep(old.room)
			d.expel(old)
		}
		ticket, err := d.relay.Admit(relay.Grant{Room: r.space.number, ID: id, Hidden: v.hidden})
		if err != nil {
			return ErrNodeFull
		}
		v.ticket = ticket
	}
	if s != nil {
		d.relay.Promote(v.ticket.Session)
	}
	v.room, v.id, v.statement = r, id, s
	r.entries[id], r.space.entries[id] = v, v
	d.count(v, +1)
	return nil
}

// leave ends v's entry, if it has one.
func (d *directory) leave(v *visitor) {
	if r := v.room; r != nil {
		d.remove(v)
		d.sweep(r)
	}
}

// open adds a room, unless it is there already.
func (d *directory) open(now time.Duration, r *room) {
	if d.rooms[r.code] == r {
		return
	}
	d.rooms[r.code] = r
	d.founders.add(r.founder, +1)
	if r.space.rooms++; r.space.rooms > 1 {
		d.lodgers[r] = now
	}
}

// sweep ends a room that has no member.
func (d *directory) sweep(r *room) {
	if r.members == 0 && d.rooms[r.code] == r {
		d.dissolve(r)
	}
}

// dissolve ends a room, and sends everyone in it away.
func (d *directory) dissolve(r *room) {
	for _, v := range r.entries {
		d.expel(v)
	}
	r.space.rooms--
	d.founders.add(r.founder, -1)
	d.unadvertise(r)
	delete(d.rooms, r.code)
	delete(d.lodgers, r)
}

// expel also ends the connection, by which a client learns to enter again.
func (d *directory) expel(v *visitor) {
	d.remove(v)
	v.evict()
}

func (d *directory) remove(v *visitor) {
	if v.statement == nil {
		d.failures.charge(caller{v.source, v.room.code})
	}
	d.relay.Revoke(v.ticket.Session)
	d.unlist(v)
}

func (d *directory) unlist(v *visitor) {
	d.count(v, -1)
	delete(v.room.entries, v.id)
	delete(v.room.space.entries, v.id)
	v.room, v.statement = nil, nil
}

func (d *directory) count(v *visitor, change int) {
	if v.statement == nil {
		d.joiners += change
		return
	}
	d.members += change
	v.room.members += change
}
