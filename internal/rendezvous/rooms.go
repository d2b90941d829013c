package rendezvous

import (
	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/link"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/wire"
)

// visitor is one connection, which has an entry in at most one room.
type visitor struct {
	identity link.Identity
	evict    func() // ends the connection, without waiting

	room      *room // nil if it has no entry
	id        wire.ID
	hidden    bool // its address is told to nobody
	ticket    relay.Ticket
	statement *statement // nil for a joiner
	order     uint64     // of its registration, among all
}

type room struct {
	code    code.Code
	entries map[wire.ID]*visitor
	members int
}

// directory is the node's rooms, and keeps the relay's sessions in step with
// their entries. It checks no signature, and its caller makes one call at a time.
type directory struct {
	limits           limits
	relay            *relay.Relay
	rooms            map[code.Code]*room
	members, joiners int
	registrations    uint64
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
func (d *directory) register(v *visitor, s statement) (relay.Ticket, error) {
	r := d.rooms[s.Claim.Code]
	if r == nil {
		if len(d.rooms) >= d.limits.rooms {
			return relay.Ticket{}, ErrNodeFull
		}
		r = &room{code: s.Claim.Code, entries: map[wire.ID]*visitor{}}
	}
	// A joiner gives way to a member. Or else anyone who had the code could
	// take the host's ID while the host reconnects.
	old := r.entries[s.Claim.ID]
	wasMember := old != nil && old.statement != nil
	if wasMember && old.identity != v.identity {
		return relay.Ticket{}, ErrTaken
	}
	if !wasMember && r.members >= d.limits.members {
		return relay.Ticket{}, ErrRoomFull
	}
	d.registrations++
	v.order = d.registrations
	if old != v {
		return d.enter(v, r, s.Claim.ID, &s)
	}
	d.count(v, -1)
	v.statement = &s
	d.count(v, +1)
	d.relay.Promote(v.ticket.Session)
	return v.ticket, nil
}

// knock enters v as a joiner, and returns the host's statement.
func (d *directory) knock(v *visitor, k knock) (opened, error) {
	if v.statement != nil || k.ID == wire.Node {
		return opened{}, ErrBadMessage
	}
	r := d.rooms[k.Code]
	if r == nil {
		return opened{}, ErrNoRoom
	}
	host, old := r.host(), r.entries[k.ID]
	switch {
	case host == nil:
		return opened{}, ErrNoHost
	case old == v:
		return opened{v.ticket, *host.statement}, nil
	case old != nil && (old.identity != v.identity || old.statement != nil):
		return opened{}, ErrTaken
	case old == nil && len(r.entries)-r.members >= d.limits.joiners:
		return opened{}, ErrRoomFull
	}
	ticket, err := d.enter(v, r, k.ID, nil)
	return opened{ticket, *host.statement}, err
}

// host returns the member that claims the role with the highest term, and of
// those the latest to say so.
func (r *room) host() (best *visitor) {
	for _, v := range r.entries {
		if v.statement == nil || !v.statement.Claim.Host {
			continue
		}
		if term := v.statement.Claim.Term; best == nil || term > best.statement.Claim.Term ||
			term == best.statement.Claim.Term && v.order > best.order {
			best = v
		}
	}
	return best
}

// enter gives v a new entry, in place of its last and of whoever had the ID.
// Rooms are swept only afterwards, so one outlives the swap of its only member.
func (d *directory) enter(v *visitor, r *room, id wire.ID, s *statement) (relay.Ticket, error) {
	defer d.sweep(r)
	if v.room != nil {
		defer d.sweep(v.room)
		d.remove(v)
	}
	if old := r.entries[id]; old != nil {
		d.remove(old)
		old.evict()
	}
	ticket, err := d.relay.Admit(relay.Grant{Room: relay.Room(r.code), ID: id, Member: s != nil, Hidden: v.hidden})
	if err != nil {
		return relay.Ticket{}, ErrNodeFull
	}
	v.room, v.id, v.ticket, v.statement = r, id, ticket, s
	d.rooms[r.code], r.entries[id] = r, v
	d.count(v, +1)
	return ticket, nil
}

// leave ends v's entry, if it has one.
func (d *directory) leave(v *visitor) {
	if r := v.room; r != nil {
		d.remove(v)
		d.sweep(r)
	}
}

// sweep ends a room that has no member, and sends its joiners away.
func (d *directory) sweep(r *room) {
	if r.members > 0 {
		return
	}
	for _, joiner := range r.entries {
		d.remove(joiner)
		joiner.evict()
	}
	delete(d.rooms, r.code)
}

func (d *directory) remove(v *visitor) {
	d.relay.Revoke(v.ticket.Session)
	d.count(v, -1)
	delete(v.room.entries, v.id)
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
