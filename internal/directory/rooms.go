package directory

import (
	"cmp"
	"maps"
	"math"
	"net/netip"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

// Client is one connection to the node, which has an entry in at most one room.
type Client struct {
	identity wire.Identity
	source   netip.Prefix
	evict    func() // ends the connection, without waiting

	number     uint64 // of its connection, among all
	refusal    error  // of all that it asks, if it is one connection too many
	pace       bucket
	wrongCodes int

	// These are from its hello.
	life      time.Duration // of its credential; 0 for no end
	greeted   bool
	game      string
	returning bool // it has had an entry before, here or elsewhere

	seeker *seeker // nil unless it is in a queue
	advert *signalling.Advert

	room      *room // nil if it has no entry
	id        wire.ID
	hidden    bool // its address is told to nobody
	ticket    relay.Ticket
	statement *signalling.Statement // nil for a joiner
	order     uint64                // of its registration, among all
	spoke     time.Duration         // when it last registered
}

type room struct {
	code    code.Code
	entries map[wire.ID]*Client
	members int
	holder  uint32 // the lineage that has the code
	space   *space
	founder netip.Prefix
	listed  *string // the game under which it is public

	opened, claimAt time.Duration
	reopened        bool // by a member that had lost its node
}

const never = time.Duration(math.MaxInt64)

// registry is the node's rooms. It keeps the relay's sessions in step with
// their entries. It checks no signature, and its caller makes one call at a time.
type registry struct {
	limits           limits
	relay            *relay.Relay
	rooms            map[code.Code]*room
	members, joiners int
	registrations    uint64
	founders         tally
	failures         allowances[roomSource]         // joiners that have left without a seat
	public           map[string]map[code.Code]*room // by game

	spaces         relay.Room              // the number of the latest
	sharing        map[*room]time.Duration // rooms in another's space, and since when
	nextSeparation time.Duration
}

// roomSource is an address that knocks at a room.
type roomSource struct {
	source netip.Prefix
	room   code.Code
}

func newRegistry(l limits, r *relay.Relay) *registry {
	return &registry{
		limits: l, relay: r, rooms: map[code.Code]*room{}, sharing: map[*room]time.Duration{},
		failures: newAllowances[roomSource](failEvery, failBurst),
		founders: tally{}, public: map[string]map[code.Code]*room{},
	}
}

// register enters c as a member, or updates its statement.
func (d *registry) register(now time.Duration, c *Client, s signalling.Statement) (signalling.Registered, error) {
	r := d.rooms[s.Claim.Code]
	if r == nil {
		if len(d.rooms) >= d.limits.Rooms {
			return signalling.Registered{}, signalling.ErrNodeFull
		}
		if d.founders[c.source] >= d.limits.RoomsPerAddress {
			return signalling.Registered{}, signalling.ErrTooManyRooms
		}
		r = &room{code: s.Claim.Code, entries: map[wire.ID]*Client{}, holder: s.Claim.Lineage, space: d.spaceFor(c), founder: c.source, opened: now}
	}
	// A joiner gives way to a member. Or else anyone who had the code could
	// take the host's ID while the host reconnects.
	old := r.space.entries[s.Claim.ID]
	wasMember := old != nil && old.statement != nil
	if wasMember && old.identity != c.identity {
		return signalling.Registered{}, signalling.ErrTaken
	}
	if (!wasMember || old.room != r) && r.members >= d.limits.members {
		return signalling.Registered{}, signalling.ErrRoomFull
	}
	if err := d.enter(now, c, r, s.Claim.ID, &s); err != nil {
		return signalling.Registered{}, err
	}
	d.registrations++
	c.order, c.spoke = d.registrations, now
	d.contend(now, r, s.Claim.Lineage)
	return signalling.Registered{Ticket: c.ticket, Held: r.holder != s.Claim.Lineage}, nil
}

// knock enters c as a joiner, and returns its contacts.
func (d *registry) knock(now time.Duration, c *Client, k signalling.Knock) (signalling.Opened, error) {
	if c.statement != nil || k.ID == wire.Node {
		return signalling.Opened{}, signalling.ErrBadMessage
	}
	r := d.rooms[k.Code]
	if r == nil {
		return signalling.Opened{}, signalling.ErrNoRoom
	}
	contacts, err := d.contacts(now, r, c.identity)
	if err != nil {
		return signalling.Opened{}, err
	}
	switch old := r.space.entries[k.ID]; {
	case old != nil && (old.identity != c.identity || old.statement != nil):
		return signalling.Opened{}, signalling.ErrTaken
	case old == c: // it is staying
	case d.failures.spent(now, roomSource{c.source, r.code}):
		return signalling.Opened{}, signalling.ErrGuessing
	case old == nil && (len(r.entries)-r.members >= d.limits.joiners || r.joinersFrom(c.source) >= joinersPerAddress):
		return signalling.Opened{}, signalling.ErrRoomFull
	}
	var reply signalling.Opened
	for _, contact := range contacts {
		reply.Contacts[reply.Count] = *contact.statement
		reply.Count++
	}
	err = d.enter(now, c, r, k.ID, nil)
	reply.Ticket = c.ticket
	return reply, err
}

// inOrder lists the entries by their IDs, so that a simulation sees them expelled in the same order each time.
func (r *room) inOrder() []*Client {
	return slices.SortedFunc(maps.Values(r.entries), func(a, b *Client) int { return cmp.Compare(a.id, b.id) })
}

func (r *room) joinersFrom(source netip.Prefix) (n int) {
	for _, c := range r.entries {
		if c.statement == nil && c.source == source {
			n++
		}
	}
	return n
}

// enter gives c an entry, in place of its last and of whoever had the ID. It keeps
// its relay session if that has the right space and ID. Rooms are swept only
// afterwards, so one outlives the swap of its only member.
func (d *registry) enter(now time.Duration, c *Client, r *room, id wire.ID, s *signalling.Statement) error {
	d.open(now, r)
	defer d.sweep(now, r)
	if c.room != nil {
		defer d.sweep(now, c.room)
	}
	if old := r.space.entries[id]; old == c {
		d.unlist(c)
	} else {
		if c.room != nil {
			d.remove(now, c)
		}
		if old != nil {
			defer d.sweep(now, old.room)
			d.expel(now, old)
		}
		ticket, err := d.relay.Admit(relay.Grant{Room: r.space.number, ID: id, Hidden: c.hidden})
		if err != nil {
			return signalling.ErrNodeFull
		}
		c.ticket = ticket
	}
	if s != nil {
		d.relay.Promote(c.ticket.Session)
	}
	c.room, c.id, c.statement = r, id, s
	r.entries[id], r.space.entries[id] = c, c
	d.count(c, +1)
	return nil
}

// leave ends c's entry, if it has one.
func (d *registry) leave(now time.Duration, c *Client) {
	if r := c.room; r != nil {
		d.remove(now, c)
		d.sweep(now, r)
	}
}

// open adds a room, unless it is there already.
func (d *registry) open(now time.Duration, r *room) {
	if d.rooms[r.code] == r {
		return
	}
	d.rooms[r.code] = r
	d.founders.add(r.founder, +1)
	r.space.rooms++
	if r.space.rooms > 1 {
		d.sharing[r] = now
	}
}

// sweep ends a room that has no member.
func (d *registry) sweep(now time.Duration, r *room) {
	if r.members == 0 && d.rooms[r.code] == r {
		d.dissolve(now, r)
	}
}

// dissolve ends a room, and sends everyone in it away.
func (d *registry) dissolve(now time.Duration, r *room) {
	for _, c := range r.inOrder() {
		d.expel(now, c)
	}
	r.space.rooms--
	d.founders.add(r.founder, -1)
	d.unadvertise(r)
	delete(d.rooms, r.code)
	delete(d.sharing, r)
}

// expel also ends the connection, by which a client learns to enter again.
func (d *registry) expel(now time.Duration, c *Client) {
	d.remove(now, c)
	c.evict()
}

func (d *registry) remove(now time.Duration, c *Client) {
	if c.statement == nil {
		d.failures.charge(now, roomSource{c.source, c.room.code})
	}
	d.relay.Revoke(c.ticket.Session)
	d.unlist(c)
}

func (d *registry) unlist(c *Client) {
	d.count(c, -1)
	delete(c.room.entries, c.id)
	delete(c.room.space.entries, c.id)
	c.room, c.statement = nil, nil
}

func (d *registry) count(c *Client, change int) {
	if c.statement == nil {
		d.joiners += change
		return
	}
	d.members += change
	c.room.members += change
}
