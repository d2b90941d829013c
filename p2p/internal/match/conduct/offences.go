// Package conduct keeps what is held against members: offences, which are found here, and removals, which a
// host's game orders. Both end in the leader dropping the member from the roster.
package conduct

import (
	"slices"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/liveness"
)

// Offences records the members that have sent what no honest one does, however late it comes, whichever
// release made it, and whatever a third member has told its sender. All else that makes no sense is only dropped.
//
// Sealing proves the sender to the receiver alone. So a host removes an offender on its own evidence, or
// on the word of most of the others. A guest shuns only a host or a leader, which ends in an election if most
// do. It goes on taking what is sound from another guest, or the match would stall.
type Offences struct {
	Room    *roster.Copy
	Monitor *liveness.Monitor
	Out     *control.Sender
	// Connected reports whether there is a stream to a member.
	Connected func(wire.ID) bool

	records map[wire.ID]record
}

type record struct {
	offence  *roster.Why // its first
	shunned  bool
	reported bool      // to the host, on the present stream
	accusers []wire.ID // if we are the host
}

func (o *Offences) set(id wire.ID, r record) {
	if o.records == nil {
		o.records = map[wire.ID]record{}
	}
	o.records[id] = r
}

// Blame notes a member's first offence, and acts on it. what completes "it sent".
func (o *Offences) Blame(id wire.ID, what string) {
	r := o.records[id]
	r.offence = &roster.Why{Reason: roster.Misbehaved, Text: "it sent " + what}
	o.set(id, r)
	o.Review()
}

// Blamed reports whether a member has an offence.
func (o *Offences) Blamed(id wire.ID) bool { return o.records[id].offence != nil }

// Shunned returns the offence for which we take nothing more from a member, or nil.
func (o *Offences) Shunned(id wire.ID) *roster.Why {
	if r := o.records[id]; r.shunned {
		return r.offence
	}
	return nil
}

// Forget drops the record of a member that has left.
func (o *Offences) Forget(id wire.ID) { delete(o.records, id) }

// Review treats each offender as its role and ours demand just now.
func (o *Offences) Review() {
	room := o.Room
	for other := range room.Others() {
		r := o.records[other.ID]
		switch {
		case r.offence == nil:
			continue
		case room.InCharge(other.ID) || room.InCharge(room.Self.ID):
			r.shunned, o.Monitor.Member(other.ID).Gone = true, r.offence
		case r.shunned:
			r.shunned, o.Monitor.Member(other.ID).Gone = false, nil
		case !r.reported && o.Connected(room.Host) && room.Self.Present:
			r.reported = true
			o.Out.Post(room.Host, control.Message{Accuse: other.ID})
		}
		o.set(other.ID, r)
	}
}

// Resend has the offenders reported again, to a new host or on a new stream.
func (o *Offences) Resend() {
	for id, r := range o.records {
		r.reported = false
		o.records[id] = r
	}
}

// Accused takes a guest's word against another. It may have heard before us that we are the host.
func (o *Offences) Accused(by, id wire.ID) {
	if o.Room.Other(id) == nil || id == by || o.Monitor.Member(id).Gone != nil {
		return
	}
	r := o.records[id]
	r.accusers = slices.DeleteFunc(r.accusers, func(accuser wire.ID) bool { return accuser == by || o.Room.Other(accuser) == nil })
	r.accusers = append(r.accusers, by)
	o.set(id, r)
}

// Convicted reports whether more than half of the other present members accuse one. We count among those,
// and have seen nothing, so one accuser is never enough.
func (o *Offences) Convicted(id wire.ID) bool {
	accusers := o.records[id].accusers
	if len(accusers) == 0 {
		return false
	}
	voters, against := 1, 0
	for other := range o.Room.Others() {
		if other.ID == id || !other.Present {
			continue
		}
		voters++
		if slices.Contains(accusers, other.ID) {
			against++
		}
	}
	return 2*against > voters
}
